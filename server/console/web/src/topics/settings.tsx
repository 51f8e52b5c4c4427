import { useRef } from "preact/hooks";
import { call, callText, topicPath } from "../api";
import { type Binding, useAction, useForm } from "../hooks";
import { object } from "../json";
import { go, href } from "../route";
import type { ChangedTopic, Topic } from "../types";
import { Failure, Notice } from "../ui/feedback";
import { DeleteCard, Field, Submit } from "../ui/form";
import { Card, Heading } from "../ui/layout";

/** Each setting as typed. Only those that the user changed are sent, so the defaults stay the server's. */
const untouched = {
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

type Settings = typeof untouched;
type Setting = keyof Settings;

const names = Object.keys(untouched) as Setting[];
const textual: Setting[] = ["partitioner", "retention_time", "tombstone_retention", "dedupe_window"];

const settingsOf = (topic: Topic) => Object.fromEntries(names.map((name) => [name, String(topic[name])])) as Settings;

function changes(from: Settings, to: Settings): string {
  const encode = (name: Setting, text: string) => {
    if (textual.includes(name)) return JSON.stringify(text);
    if (name === "compact") return text;
    if (!/^-?\d+$/.test(text)) throw new Error(`${name} must be a whole number, written in digits.`);
    return BigInt(text).toString();
  };
  const changed = names.filter((name) => to[name].trim() !== "" && to[name] !== from[name]);
  return object(changed.map((name) => [name, encode(name, to[name].trim())]));
}

interface FieldsProps {
  values: Settings;
  bind: (name: Setting) => Binding;
  /** Absent while creating. */
  topic?: Topic;
}

function Fields({ values, bind, topic }: FieldsProps) {
  const exists = topic !== undefined;
  const compact = values.compact === "true";
  const growth = compact ? "A compacted topic cannot grow." : "Can grow later, which moves keys, but never shrink.";
  const field = (name: Setting) => ({ ...bind(name), required: exists });
  return (
    <>
      <Field
        label="Partitions"
        type="number"
        min={topic?.partitions ?? 1}
        placeholder="1"
        hint={growth}
        disabled={exists && compact}
        {...field("partitions")}
      />
      <Field
        label="Replication factor"
        type="number"
        min={1}
        placeholder="3, or every node if fewer"
        hint="How many nodes hold each partition."
        {...field("replication_factor")}
      />
      <Field
        label="Retention time"
        placeholder={compact ? "forever" : "7d"}
        hint="Such as 12h, 30d or forever. Older records are removed."
        {...field("retention_time")}
      />
      <Field
        label="Retention bytes"
        type="number"
        min={-1}
        placeholder="-1"
        hint="For each partition; -1 is no limit."
        {...field("retention_bytes")}
      />
      <Field
        label="Compaction"
        options={[
          ["false", "Off: keep every record"],
          ["true", "On: keep each key’s newest record"],
        ]}
        hint="Fixed at creation."
        disabled={exists}
        {...bind("compact")}
      />
      <Field
        label="Partitioner"
        options={[
          ["murmur2", "murmur2, as Kafka’s Java client"],
          ["crc32", "crc32, as librdkafka"],
        ]}
        hint="Fixed at creation."
        disabled={exists}
        {...bind("partitioner")}
      />
      <Field
        label="Dedupe window"
        placeholder="10m"
        hint="How long an Idempotency-Key is remembered."
        {...field("dedupe_window")}
      />
      <Field
        label="Largest record"
        type="number"
        min={1}
        placeholder="1048576"
        hint="Bytes of key, value and headers."
        {...field("max_record_bytes")}
      />
      {compact && (
        <Field
          label="Tombstone retention"
          placeholder="1d"
          hint="A slower reader can miss a deletion."
          {...field("tombstone_retention")}
        />
      )}
    </>
  );
}

export function NewTopicPage() {
  const { values, bind } = useForm({ ...untouched, name: "" });
  const create = useAction(async () => {
    const name = values.name.trim();
    // A browser resolves these in a path, so the server would never get to refuse them.
    if (["", ".", ".."].includes(name)) throw new Error("A topic’s name cannot be blank, “.” or “..”.");
    await callText(topicPath(name), { method: "PUT", body: changes(untouched, values) });
    go(href(["topics", name]));
  });
  return (
    <>
      <Heading title="New topic" parent={{ label: "Topics", href: href(["topics"]) }} />
      <Card title="Settings" note="Only the name is needed. An empty field takes the default shown in it.">
        <form class="card-body fields" onSubmit={create.run}>
          <div class="wide">
            <Field label="Name" required hint="Letters, digits, dots, underscores and hyphens." {...bind("name")} />
          </div>
          <Fields values={values} bind={bind} />
          <Failure error={create.error} />
          <div class="actions wide">
            <Submit action={create}>Create topic</Submit>
          </div>
        </form>
      </Card>
    </>
  );
}

export function SettingsTab({ topic, onChange }: { topic: Topic; onChange: () => void }) {
  // Compared with what the form first showed, so saving never undoes someone else's change to another setting.
  const shown = useRef(settingsOf(topic));
  const { values, setValues, bind } = useForm(shown.current);
  const save = useAction(async () => {
    const body = changes(shown.current, values);
    const changed = await call<ChangedTopic>(topicPath(topic.name), { method: "PATCH", body });
    shown.current = settingsOf(changed);
    setValues(shown.current);
    onChange();
    return changed.warnings ?? [];
  });
  const retentionChanged =
    values.retention_time !== shown.current.retention_time || values.retention_bytes !== shown.current.retention_bytes;
  return (
    <>
      <Card title="Settings">
        <form class="card-body fields" onSubmit={save.run}>
          <Fields values={values} bind={bind} topic={topic} />
          {Number(values.partitions) > Number(shown.current.partitions) && (
            <Notice tone="hot" title="Adding partitions cannot be undone">
              Most keys move to another partition, so a key’s new records may be read before its old ones.
            </Notice>
          )}
          {retentionChanged && (
            <Notice tone="hot" title="Retention applies to records already stored">
              Those beyond the new limit are removed for good, soon after you save.
            </Notice>
          )}
          <Failure error={save.error} />
          {save.result && (
            <Notice tone="good" title="Saved">
              {save.result.join(" ")}
            </Notice>
          )}
          <div class="actions wide">
            <Submit action={save}>Save changes</Submit>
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
