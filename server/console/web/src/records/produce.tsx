import { useAction } from "../action";
import { call, topicPath } from "../api";
import { recordsHref } from "../route";
import type { Produced, Topic } from "../types";
import { Failure, Notice } from "../ui/feedback";
import { Field, partitionOptions, Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { useForm, useViewState } from "../view";
import { type Draft, encodeDraft } from "./record";

// crypto.randomUUID exists only over HTTPS and on localhost.
const newIdempotencyKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

const nothingSent = { body: "", key: "" };

const labels = {
  key: "Key",
  value: "Value",
  value_base64: "Value",
  headers: "Headers",
  max_record_bytes: "Largest record",
};

export function ProduceTab({ topic }: { topic: Topic }) {
  const { values, bind } = useForm<Draft>(`draft ${topic.id}`, {
    key: "",
    partition: "",
    format: "json",
    value: "",
    headers: "",
  });
  // Sending the same record again after a failure reuses its key, so a lost answer cannot store it twice.
  const [unconfirmed, setUnconfirmed] = useViewState("unconfirmed", nothingSent);
  const produce = useAction(async () => {
    const body = encodeDraft(values);
    const key = unconfirmed.body === body ? unconfirmed.key : newIdempotencyKey();
    setUnconfirmed({ body, key });
    const headers = { "Idempotency-Key": key };
    const answer = await call<Produced>(`${topicPath(topic.name)}/records`, { method: "POST", body, headers });
    setUnconfirmed(nothingSent);
    return answer.records[0];
  });

  const formats: [string, string][] = [
    ["json", "JSON"],
    ["text", "Text, stored as a JSON string"],
    ["base64", "Bytes, in base64"],
  ];
  if (topic.compact) formats.push(["tombstone", "Tombstone: delete the key"]);
  const partitions = partitionOptions(Array.from({ length: topic.partitions }, (_, i) => i));
  const keyed = topic.compact || topic.index_keys;
  const stored = produce.result;
  return (
    <Card title="Produce a record" note="Consumers get it like any other record.">
      <form class="card-body fields thirds" onSubmit={produce.run}>
        <Field
          label="Key"
          required={keyed}
          hint={keyed ? "This topic needs one." : "Leave it empty for no key."}
          {...bind("key")}
        />
        <Field
          label="Partition"
          options={[["", "Chosen by the key"], ...partitions]}
          disabled={keyed}
          {...bind("partition")}
        />
        <Field label="Format" options={formats} {...bind("format")} />
        {values.format !== "tombstone" && (
          <Field
            label="Value"
            rows={5}
            placeholder={values.format === "json" ? '{"total": 19.90}' : undefined}
            required={values.format === "json"}
            {...bind("value")}
          />
        )}
        <Field
          label="Headers"
          rows={2}
          placeholder="source: checkout"
          hint="Optional; one a line, or a JSON object."
          {...bind("headers")}
        />
        <div class="actions wide">
          <Submit action={produce}>Produce</Submit>
        </div>
        <Failure error={produce.error} labels={labels} />
        {stored && (
          <Notice tone="good" title={`Stored in partition ${stored.partition} at offset ${stored.offset}`}>
            <a href={recordsHref(topic.name, { partition: stored.partition, offset: stored.offset })}>
              View the record
            </a>
          </Notice>
        )}
      </form>
    </Card>
  );
}
