import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Action } from "../action";
import type { Binding } from "../view";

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
