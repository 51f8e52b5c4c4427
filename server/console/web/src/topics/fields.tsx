// The fields of a topic's settings, which creating and changing a topic share.
import { indent, object, parseKeeping } from "../json";
import type { Topic } from "../types";
import { Field } from "../ui/form";
import type { Binding } from "../view";

/** Each setting as typed. */
export const blankSettings = {
  partitions: "",
  replication_factor: "",
  partitioner: "murmur2",
  compact: "false",
  index_keys: "false",
  retention_time: "",
  retention_bytes: "",
  tombstone_retention: "",
  dedupe_window: "",
  max_record_bytes: "",
  schema: "",
} satisfies Partial<Record<keyof Topic, string>>;

export type Settings = typeof blankSettings;
type Setting = keyof Settings;

export const labels: Record<Setting, string> = {
  partitions: "Partitions",
  replication_factor: "Replication factor",
  partitioner: "Partitioner",
  compact: "Compaction",
  index_keys: "Key index",
  retention_time: "Retention time",
  retention_bytes: "Retention bytes",
  tombstone_retention: "Tombstone retention",
  dedupe_window: "Dedupe window",
  max_record_bytes: "Largest record",
  schema: "Schema",
};

const names = Object.keys(blankSettings) as Setting[];
const textual: Setting[] = ["partitioner", "retention_time", "tombstone_retention", "dedupe_window"];

/** `topic` is from parseTopic. */
export function settingsOf(topic: Topic): Settings {
  const settings = Object.fromEntries(names.map((name) => [name, String(topic[name] ?? "")])) as Settings;
  const spans = indent(settings.schema);
  return { ...settings, schema: spans.map((span) => span.text).join("") };
}

/** Leaves the schema as text, so that it keeps its digits and its order. */
export const parseTopic = <Answer extends Topic>(json: string) => parseKeeping<Answer>(json, "schema");

function encodeSchema(text: string): string {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`“${labels.schema}” is not JSON (${error}).`);
  }
  return text;
}

/** The body that sets what the user has typed. A blank is left out, so the defaults stay the server's. */
export function encodeSettings(edits: Partial<Settings>): string {
  const encode = (name: Setting, text: string) => {
    if (textual.includes(name)) return JSON.stringify(text);
    if (name === "compact" || name === "index_keys") return text;
    if (name === "schema") return encodeSchema(text);
    if (!/^-?\d+$/.test(text)) throw new Error(`“${labels[name]}” must be a whole number, written in digits.`);
    return BigInt(text).toString();
  };
  // To the API, {} is no schema.
  const given = edits.schema?.trim() === "" ? { ...edits, schema: "{}" } : edits;
  const typed = names.map((name) => [name, given[name]?.trim() ?? ""] as const).filter(([, text]) => text !== "");
  return object(typed.map(([name, text]) => [name, encode(name, text)]));
}

interface FieldsProps {
  values: Settings;
  bind: (name: Setting) => Binding;
  /** Absent while creating. */
  topic?: Topic;
}

export function Fields({ values, bind, topic }: FieldsProps) {
  const exists = topic !== undefined;
  const compact = values.compact === "true";
  const keyed = compact || values.index_keys === "true";
  const growth = keyed
    ? "Cannot grow, with compaction or a key index."
    : "Can grow later, which moves keys, but never shrink.";
  const field = (name: Setting) => ({ ...bind(name), label: labels[name], required: exists });
  return (
    <>
      <Field
        type="number"
        min={topic?.partitions ?? 1}
        placeholder="1"
        hint={growth}
        disabled={exists && keyed}
        {...field("partitions")}
      />
      <Field
        type="number"
        min={1}
        placeholder="3, or every node if fewer"
        hint="How many nodes hold each partition."
        {...field("replication_factor")}
      />
      <Field
        placeholder={keyed ? "forever" : "7d"}
        hint="Such as 12h, 30d or forever. Older records are removed."
        {...field("retention_time")}
      />
      <Field
        type="number"
        min={-1}
        placeholder="-1"
        hint="For each partition; -1 is no limit."
        {...field("retention_bytes")}
      />
      <Field
        options={[
          ["false", "Off: keep every record"],
          ["true", "On: keep each key’s newest record"],
        ]}
        hint="Fixed at creation."
        disabled={exists}
        {...field("compact")}
      />
      <Field
        options={[
          ["false", "Off: a search by key scans"],
          ["true", "On: find a key at once; records need one"],
        ]}
        hint="Fixed at creation."
        disabled={exists}
        {...field("index_keys")}
      />
      <Field
        options={[
          ["murmur2", "murmur2, as Kafka’s Java client"],
          ["crc32", "crc32, as librdkafka"],
        ]}
        hint="Fixed at creation."
        disabled={exists}
        {...field("partitioner")}
      />
      <Field placeholder="10m" hint="How long an Idempotency-Key is remembered." {...field("dedupe_window")} />
      <Field
        type="number"
        min={1}
        placeholder="1048576"
        hint="Bytes of key, value and headers."
        {...field("max_record_bytes")}
      />
      {compact && (
        <Field placeholder="1d" hint="A slower reader can miss a deletion." {...field("tombstone_retention")} />
      )}
      <Field
        rows={values.schema ? 12 : 2}
        placeholder='{"type": "object", "required": ["total"]}'
        hint="A JSON Schema that new values must meet; empty for none. Stored records are not checked."
        {...field("schema")}
        required={false}
      />
    </>
  );
}
