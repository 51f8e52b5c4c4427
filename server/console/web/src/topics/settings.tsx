import { useAction } from "../action";
import { send, topicPath } from "../api";
import { href } from "../route";
import type { ChangedTopic, Topic } from "../types";
import { DeleteCard } from "../ui/delete";
import { Failure, Notice } from "../ui/feedback";
import { Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { useForm } from "../view";
import { encodeSettings, Fields, labels, parseTopic, type Settings, settingsOf } from "./fields";

const same = (a: Settings, b: Settings) => JSON.stringify(a) === JSON.stringify(b);

export function SettingsTab({ topic, onChange }: { topic: Topic; onChange: (changed: Topic) => void }) {
  // A field shows what is stored until the user edits it. Only edits are sent, so a save undoes nobody else's change.
  const stored = settingsOf(topic);
  const { values, edits, bind, discard } = useForm(`settings ${topic.id}`, stored);
  const save = useAction(async () => {
    const { text } = await send(topicPath(topic.name), { method: "PATCH", body: encodeSettings(edits) });
    const changed = parseTopic<ChangedTopic>(text);
    discard();
    onChange(changed);
    return changed;
  });
  const unsaved = !same(values, stored);
  const saved = save.result && !unsaved && same(settingsOf(save.result), stored);
  const retentionChanged =
    values.retention_time !== stored.retention_time || values.retention_bytes !== stored.retention_bytes;
  return (
    <>
      <Card title="Settings">
        <form class="card-body fields" onSubmit={save.run}>
          <Fields values={values} bind={bind} topic={topic} />
          {Number(values.partitions) > topic.partitions && (
            <Notice tone="hot" title="Adding partitions cannot be undone">
              Most keys move to another partition, so a key’s new records may be read before its old ones.
            </Notice>
          )}
          {retentionChanged && (
            <Notice tone="hot" title="Retention applies to records already stored">
              Those beyond the new limit are removed for good, soon after you save.
            </Notice>
          )}
          <Failure error={save.error} labels={labels} />
          {saved && (
            <Notice tone="good" title="Saved">
              {save.result?.warnings?.join(" ")}
            </Notice>
          )}
          <div class="actions wide">
            <Submit action={save}>Save changes</Submit>
            {unsaved && (
              <button type="button" onClick={discard}>
                Discard changes
              </button>
            )}
          </div>
        </form>
      </Card>
      <DeleteCard
        noun="topic"
        name={topic.name}
        consequence="Its records, and every group’s commits on it, are removed for good."
        path={topicPath(topic.name)}
        exit={href(["topics"])}
      />
    </>
  );
}
