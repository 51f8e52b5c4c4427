// The fields of a topic's settings, which creating and changing a topic share.
import { object } from "../json";
import type { Topic } from "../types";
import { Field } from "../ui/form";
import type { Binding } from "../view";

/** Each setting as typed. */
export const blankSettings = {
  partitions: "",
  replication_factor: "",
  partitioner: "murmur2",
  compact: "false",
  retention_time: "",
  retention_bytes: "",
  tombstone_retention: "",
  dedupe_window: "",
  max_record_bytes: "",
} satisfies Partial<Record<keyof Topic, string>>;

export type Settings = typeof blankSettings;
type Setting = keyof Settings;

export const labels: Record<Setting, string> = {
  partitions: "Partitions",
  replication_factor: "Replication factor",
  partitioner: "Partitioner",
  compact: "Compaction",
  retention_time: "Retention time",
  retention_bytes: "Retention bytes",
  tombstone_retention: "Tombstone retention",
  dedupe_window: "Dedupe window",
  max_record_bytes: "Largest record",
};

const names = Object.keys(blankSettings) as Setting[];
const textual: Setting[] = ["partitioner", "retention_time", "tombstone_retention", "dedupe_window"];

export const settingsOf = (topic: Topic) =>
  Object.fromEntries(names.map((name) => [name, String(topic[name])])) as Settings;

/** The body that sets what the user has typed. A blank is left out, so the defaults stay the server's. */
export function encodeSettings(edits: Partial<Settings>): string {
  const encode = (name: Setting, text: string) => {
    if (textual.includes(name)) return JSON.stringify(text);
    if (name === "compact") return text;
    if (!/^-?\d+$/.test(text)) throw new Error(`“${labels[name]}” must be a whole number, written in digits.`);
    return BigInt(text).toString();
  };
  const typed = names.map((name) => [name, edits[name]?.trim() ?? ""] as const).filter(([, text]) => text !== "");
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
  const growth = compact ? "A compacted topic cannot grow." : "Can grow later, which moves keys, but never shrink.";
  const field = (name: Setting) => ({ ...bind(name), label: labels[name], required: exists });
  return (
    <>
      <Field
        type="number"
        min={topic?.partitions ?? 1}
        placeholder="1"
        hint={growth}
        disabled={exists && compact}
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
        placeholder={compact ? "forever" : "7d"}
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
    </>
  );
}
