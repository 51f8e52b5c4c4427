import { useState } from "preact/hooks";
import { useAction } from "../action";
import { call, groupPath } from "../api";
import { plural, sum } from "../format";
import type { Group, Reset } from "../types";
import { Failure, Notice } from "../ui/feedback";
import { Field, partitionOptions, Submit } from "../ui/form";
import { Badge, Card } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { Scope, useForm } from "../view";

type Target = Reset["offsets"][number];

const reset = (group: Group, request: object) =>
  call<Reset>(`${groupPath(group.name)}/reset`, { method: "POST", body: JSON.stringify(request) });

/** `distance` is how many records the partition skips, or if negative repeats. */
type Move = Target & { from: number; distance: number };

/** Skips come first, as they are what cannot be taken lightly, and then the longest repeats. */
function movesOf(group: Group, targets: Target[]): Move[] {
  const positions = new Map(
    group.partitions.map((row) => [`${row.topic}/${row.partition}`, row.log_end_offset - row.lag]),
  );
  const moves = targets.map((target) => {
    const from = positions.get(`${target.topic}/${target.partition}`) ?? 0;
    return { ...target, from, distance: target.offset - from };
  });
  return moves.sort(
    (a, b) => Number(b.distance > 0) - Number(a.distance > 0) || Math.abs(b.distance) - Math.abs(a.distance),
  );
}

function Effect({ distance }: { distance: number }) {
  if (distance > 0) return <Badge tone="bad">skips {plural(distance, "record")}</Badge>;
  return distance === 0 ? "no change" : `repeats ${plural(-distance, "record")}`;
}

function Totals({ moves }: { moves: Move[] }) {
  const skips = moves.filter((move) => move.distance > 0);
  const repeats = moves.filter((move) => move.distance < 0);
  const total = (some: Move[], noun: string) =>
    `${plural(sum(some.map((move) => Math.abs(move.distance))), noun)} in ${plural(some.length, "partition")}`;
  return (
    <p class="totals">
      {skips.length > 0 ? <strong class="bad">Skips {total(skips, "unprocessed record")}.</strong> : "Skips nothing."}{" "}
      {repeats.length > 0 ? `Repeats ${total(repeats, "record")}.` : "Repeats nothing."}
    </p>
  );
}

const columns: Column<Move>[] = [
  { title: "Partition", cell: (move) => move.partition },
  { title: "Now at", class: "number extra", cell: (move) => move.from },
  { title: "After", class: "number extra", cell: (move) => move.offset },
  { title: "Effect", class: "number", cell: (move) => <Effect distance={move.distance} /> },
];

interface ConfirmProps {
  group: Group;
  targets: Target[];
  onApplied: (partitions: number) => void;
}

/** Applies exactly the offsets on show, not the position again, which may mean others by now. */
function Confirm({ group, targets, onApplied }: ConfirmProps) {
  const apply = useAction(async () => {
    await reset(group, { offsets: targets.map(({ topic, partition, offset }) => ({ topic, partition, offset })) });
    onApplied(targets.length);
  });
  const moves = movesOf(group, targets);
  return (
    <>
      <Table rows={moves} columns={columns} id={(move) => move.partition} pageSize={12} />
      <form class="card-body stack" onSubmit={apply.run}>
        <Failure error={apply.error} />
        <div class="actions">
          <Submit action={apply}>Reset to these offsets</Submit>
          <Totals moves={moves} />
        </div>
      </form>
    </>
  );
}

export function ResetCard({ group, onReset }: { group: Group; onReset: () => void }) {
  const topics = [...new Set(group.partitions.map((row) => row.topic))];
  const { values, bind } = useForm("reset", { topic: "", to: "earliest", time: "", partition: "0", offset: "" });
  const topic = topics.includes(values.topic) ? values.topic : (topics[0] ?? "");
  const partitions = group.partitions.filter((row) => row.topic === topic).map((row) => row.partition);
  const partition = partitions.includes(Number(values.partition)) ? Number(values.partition) : partitions[0];
  const request =
    values.to === "offset"
      ? { offsets: [{ topic, partition, offset: Number(values.offset) }] }
      : { topic, to: values.to === "time" ? values.time.trim() : values.to };

  const asked = JSON.stringify(request);
  const [applied, setApplied] = useState<{ asked: string; partitions: number }>();
  const preview = useAction(async () => {
    setApplied(undefined);
    return { asked, atMs: Date.now(), ...(await reset(group, { ...request, dry_run: true })) };
  });
  // A preview is good for one reset. Applied again later, it would undo what has been read since.
  const finish = (partitions: number) => {
    preview.clear();
    setApplied({ asked, partitions });
    onReset();
  };
  if (group.kafka) {
    return (
      <Card title="Reset offsets">
        <p class="card-body muted">
          Kafka’s clients keep their own place. Stop them all, and then reset the group here.
        </p>
      </Card>
    );
  }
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
        {values.to === "time" && (
          <p class="muted">
            Each partition moves to its first record whose timestamp is at or after this time. That is the time that the
            producer gave the record, if it gave one, and not when the group read it. “-15m” counts back from the
            server’s clock.
          </p>
        )}
        <Failure error={preview.error} labels={{ to: "Time (UTC)", offset: "Offset" }} />
        {applied?.asked === asked && (
          <Notice tone="good" title={`Reset ${plural(applied.partitions, "partition")}`}>
            Members go on from there at their next poll.
          </Notice>
        )}
      </form>
      {preview.result?.asked === asked && (
        // Each preview opens at its first page, where the skips are.
        <Scope name={`preview ${preview.result.atMs}`}>
          <Confirm group={group} targets={preview.result.offsets} onApplied={finish} />
        </Scope>
      )}
    </Card>
  );
}
