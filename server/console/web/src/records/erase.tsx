import { useState } from "preact/hooks";
import { topicPath, withQuery } from "../api";
import { clip } from "../format";
import type { Topic } from "../types";
import { DeleteDialog } from "../ui/delete";
import { type Key, keyQuery } from "./record";

export function EraseButton({ topic, target, onErased }: { topic: Topic; target: Key; onErased: () => void }) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button type="button" class="small danger" onClick={() => setAsking(true)}>
        Erase this key…
      </button>
      {asking && (
        <DeleteDialog
          verb="Erase"
          subject={`the key “${clip(target.text, 200)}”`}
          noun="topic"
          name={topic.name}
          consequence={`Every record of this key in ${topic.name} is removed for good, also those that this search leaves out, and its dead letters. Older backups and sinks keep their copies.`}
          path={withQuery(`${topicPath(topic.name)}/records`, keyQuery(target))}
          onDone={onErased}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  );
}
