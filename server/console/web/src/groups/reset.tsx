import { call, groupPath } from "../api";
import { plural } from "../format";
import { useAction, useForm } from "../hooks";
import type { Group, Reset } from "../types";
import { Failure, Notice } from "../ui/feedback";
import { Field, partitionOptions, Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { type Column, Table } from "../ui/table";

type Target = Reset["offsets"][number];

const reset = (group: Group, request: object) =>
  call<Reset>(`${groupPath(group.name)}/reset`, { method: "POST", body: JSON.stringify(request) });

function effect(from: number, to: number): string {
  if (from === to) return "no change";
  return to < from ? `repeats ${plural(from - to, "record")}` : `skips ${plural(to - from, "record")}`;
}

/** Applies exactly the offsets on show, not the position again, which may mean others by now. */
function Confirm({ group, targets, onReset }: { group: Group; targets: Target[]; onReset: () => void }) {
  const apply = useAction(async () => {
    const answer = await reset(group, {
      offsets: targets.map(({ topic, partition, offset }) => ({ topic, partition, offset })),
    });
    onReset();
    return answer;
  });
  const positions = new Map(
    group.partitions.map((row) => [`${row.topic}/${row.partition}`, row.log_end_offset - row.lag]),
  );
  const now = ({ topic, partition }: Target) => positions.get(`${topic}/${partition}`) ?? 0;
  const columns: Column<Target>[] = [
    { title: "Partition", cell: (target) => target.partition },
    { title: "Now at", class: "number", cell: now },
    { title: "After", class: "number", cell: (target) => target.offset },
    { title: "Effect", class: "number", cell: (target) => effect(now(target), target.offset) },
  ];
  if (apply.result) {
    return (
      <div class="card-body">
        <Notice tone="good" title={`Reset ${plural(targets.length, "partition")}`}>
          Members go on from there at their next poll.
        </Notice>
      </div>
    );
  }
  return (
    <>
      <Table rows={targets} columns={columns} id={(target) => target.partition} pageSize={12} />
      <form class="card-body stack" onSubmit={apply.run}>
        <Failure error={apply.error} />
        <div class="actions">
          <Submit action={apply}>Reset to these offsets</Submit>
        </div>
      </form>
    </>
  );
}

export function ResetCard({ group, onReset }: { group: Group; onReset: () => void }) {
  const topics = [...new Set(group.partitions.map((row) => row.topic))];
  const { values, bind } = useForm({ topic: "", to: "earliest", time: "", partition: "0", offset: "" });
  const topic = topics.includes(values.topic) ? values.topic : (topics[0] ?? "");
  const partitions = group.partitions.filter((row) => row.topic === topic).map((row) => row.partition);
  const partition = partitions.includes(Number(values.partition)) ? Number(values.partition) : partitions[0];
  const request =
    values.to === "offset"
      ? { offsets: [{ topic, partition, offset: Number(values.offset) }] }
      : { topic, to: values.to === "time" ? values.time.trim() : values.to };

  const asked = JSON.stringify(request);
  const preview = useAction(async () => ({ asked, ...(await reset(group, { ...request, dry_run: true })) }));
  return (
    <Card
      title="Reset offsets"
      note="Replay or skip records, also while members are reading. Nothing changes until you confirm."
    >
      <form class="card-body seek" onSubmit={preview.run}>
        <Field label="Topic" options={topics.map((name) => [name, name])} {...bind("topic")} value={topic} />
        <Field
          label="Move to"
          options={[
            ["earliest", "The start"],
            ["latest", "The end"],
            ["time", "A time"],
            ["offset", "An offset"],
          ]}
          {...bind("to")}
        />
        {values.to === "time" && (
          <Field label="Time (UTC)" placeholder="-15m or 2026-03-04T10:00:00Z" required {...bind("time")} />
        )}
        {values.to === "offset" && (
          <>
            <Field
              label="Partition"
              options={partitionOptions(partitions)}
              {...bind("partition")}
              value={String(partition)}
            />
            <Field label="Offset" type="number" min={0} required {...bind("offset")} />
          </>
        )}
        <button type="submit">Preview</button>
        <Failure error={preview.error} />
      </form>
      {preview.result?.asked === asked && <Confirm group={group} targets={preview.result.offsets} onReset={onReset} />}
    </Card>
  );
}
