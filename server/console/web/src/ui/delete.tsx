import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../action";
import { send } from "../api";
import { go } from "../route";
import { Failure } from "./feedback";
import { Field } from "./form";
import { Card } from "./layout";

interface Target {
  noun: string;
  name: string;
  consequence: string;
  path: string;
}

interface DialogProps extends Target {
  verb: string;
  /** What goes, if that is only a part of what is named. */
  subject?: string;
  onDone: () => void;
  onClose: () => void;
}

/** Deletes something once the user has typed its name. It is open while it is drawn, so each opening starts clean. */
export function DeleteDialog({ verb, noun, name, subject = name, consequence, path, onDone, onClose }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  const remove = useAction(async () => {
    await send(path, { method: "DELETE" });
    dialog.current?.close();
    onDone();
  });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={`${verb} ${subject}`} onClose={onClose}>
      <form class="stack" onSubmit={remove.run}>
        <h2>
          {verb} {subject}?
        </h2>
        <p class="muted">{consequence}</p>
        <Field
          label={`Type the ${noun}’s name to confirm`}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Failure error={remove.error} />
        <div class="actions">
          <button type="submit" class="danger" disabled={typed !== name}>
            {verb} for good
          </button>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** Deletes what the page is about, and then goes to `exit`. */
export function DeleteCard({ exit, ...target }: Target & { exit: string }) {
  const [asking, setAsking] = useState(false);
  const open = (
    <button type="button" class="danger" onClick={() => setAsking(true)}>
      Delete {target.noun}…
    </button>
  );
  return (
    <Card title={`Delete this ${target.noun}`} note={target.consequence} actions={open}>
      {asking && <DeleteDialog verb="Delete" {...target} onDone={() => go(exit)} onClose={() => setAsking(false)} />}
    </Card>
  );
}
