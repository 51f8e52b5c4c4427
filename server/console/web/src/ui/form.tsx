import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { callText } from "../api";
import { type Action, type Binding, useAction, useForm } from "../hooks";
import { go } from "../route";
import { Failure } from "./feedback";
import { Card } from "./layout";

interface FieldProps extends Binding {
  label: string;
  hint?: string;
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
  /** Makes it a list to choose from: labels by value. */
  options?: [value: string, label: string][];
  /** Makes it a text area. */
  rows?: number;
  type?: "password" | "number";
  min?: number;
  max?: number;
}

export function Field({ label, hint, options, rows, type, min, max, placeholder, ...rest }: FieldProps) {
  const id = useId();
  const shared = { ...rest, id, "aria-describedby": hint ? `${id}-hint` : undefined };
  const typed = { ...shared, placeholder, spellcheck: false, autocomplete: "off", autocapitalize: "none" } as const;
  let control = <input {...typed} />;
  if (type === "number") control = <input {...typed} type="number" min={min} max={max} />;
  if (type === "password") control = <input {...typed} type="password" />;
  if (rows) control = <textarea {...typed} rows={rows} />;
  if (options) {
    control = (
      <select {...shared}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    );
  }
  return (
    <div class={rows ? "field wide" : "field"}>
      <label for={id}>{label}</label>
      {control}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export const partitionOptions = (partitions: number[]): [string, string][] =>
  partitions.map((partition) => [String(partition), String(partition)]);

/** Stays focusable while busy, so that a keyboard user keeps their place. */
export function Submit({ action, children }: { action: Action<unknown>; children: ComponentChildren }) {
  return (
    <button type="submit" class="primary" aria-disabled={action.busy}>
      {children}
    </button>
  );
}

interface DeleteProps {
  noun: string;
  name: string;
  consequence: string;
  path: string;
  /** The page to go to afterwards. */
  exit: string;
}

/** Deletes a topic or a group, once the user has typed its name. */
export function DeleteCard({ noun, name, consequence, path, exit }: DeleteProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const { values, setValues, bind } = useForm({ typed: "" });
  const remove = useAction(async () => {
    await callText(path, { method: "DELETE" });
    go(exit);
  });
  const open = (
    <button type="button" class="danger" onClick={() => dialog.current?.showModal()}>
      Delete {noun}…
    </button>
  );
  return (
    <Card title={`Delete this ${noun}`} note={consequence} actions={open}>
      <dialog ref={dialog} aria-label={`Delete ${name}`} onClose={() => setValues({ typed: "" })}>
        <form class="stack" onSubmit={remove.run}>
          <h2>Delete {name}?</h2>
          <p class="muted">{consequence}</p>
          <Field label={`Type the ${noun}’s name to confirm`} {...bind("typed")} />
          <Failure error={remove.error} />
          <div class="actions">
            <button type="submit" class="danger" disabled={values.typed !== name}>
              Delete for good
            </button>
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
          </div>
        </form>
      </dialog>
    </Card>
  );
}
