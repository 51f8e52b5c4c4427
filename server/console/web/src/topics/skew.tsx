import { call, topicPath } from "../api";
import { count, largest, percent, plural, rate, short } from "../format";
import { useLoad } from "../load";
import { NoRecords } from "../records/empty";
import { keyOf } from "../records/record";
import { KeyText } from "../records/table";
import type { SkewReport, Topic } from "../types";
import { Await, Notice } from "../ui/feedback";
import { Card, Meter } from "../ui/layout";
import { type Column, Table } from "../ui/table";

const causes = new Map([
  ["none", "No cause of skew in the newest records"],
  ["hot_key", "One key dominates"],
  ["few_keys", "Too few distinct keys"],
  ["explicit_partition", "Records are sent to one partition"],
  ["added_partitions", "Partitions were added recently"],
]);

const maxLabelledColumns = 16;

function DepthChart({ report }: { report: SkewReport }) {
  const deepest = Math.max(report.max_depth, 1);
  const labelled = report.partitions.length <= maxLabelledColumns;
  const hot = report.hot_partition;
  const summary = `The deepest partition holds ${plural(report.max_depth, "record")}; the average is ${count(report.avg_depth)}.`;
  return (
    <div class={labelled ? "columns" : "columns dense"} role="img" aria-label={summary}>
      {report.partitions.map(({ partition, depth, records_per_second }) => (
        <div
          key={partition}
          class={partition === hot ? "column hot" : "column"}
          title={`Partition ${partition}: ${plural(depth, "record")}, ${rate(records_per_second)}`}
        >
          <span class="column-fill" style={{ height: `${(100 * depth) / deepest}%` }}>
            {labelled && <span class="column-value">{short(depth)}</span>}
          </span>
          {(labelled || partition === hot) && <span class="column-name">{partition}</span>}
        </div>
      ))}
      <div class="average" style={{ bottom: `${(100 * report.avg_depth) / deepest}%` }} />
    </div>
  );
}

function HotKeys({ report }: { report: SkewReport }) {
  const top = largest(report.hot_keys.map((key) => key.share));
  const columns: Column<SkewReport["hot_keys"][number]>[] = [
    { title: "Key", class: "name", cell: (hot) => <KeyText value={keyOf(hot)} length={200} /> },
    { title: "Partition", class: "number", cell: (key) => key.partition },
    {
      title: "Share",
      class: "bar",
      cell: ({ share }) => (
        <Meter value={share} of={top} hot={report.cause === "hot_key" && share === top} label={percent(share)} />
      ),
    },
  ];
  if (report.hot_keys.length === 0) return <p class="card-body muted">No key stands out in the newest records.</p>;
  return (
    <Table
      rows={report.hot_keys}
      columns={columns}
      id={(key) => `${key.partition}/${key.key}/${key.key_base64}`}
      pageSize={6}
    />
  );
}

function Rates({ report }: { report: SkewReport }) {
  const fastest = largest(report.partitions.map((partition) => partition.records_per_second));
  const columns: Column<SkewReport["partitions"][number]>[] = [
    { title: "Partition", cell: ({ partition }) => partition },
    {
      title: "Rate",
      class: "bar wide",
      rank: (partition) => partition.records_per_second,
      cell: ({ partition, records_per_second: value }) => (
        <Meter value={value} of={fastest} hot={partition === report.hot_partition} label={rate(value)} />
      ),
    },
    { title: "Depth", class: "number", rank: ({ depth }) => depth, cell: ({ depth }) => count(depth) },
  ];
  return <Table rows={report.partitions} columns={columns} id={({ partition }) => partition} pageSize={12} />;
}

export function SkewTab({ topic }: { topic: Topic }) {
  // The report reads thousands of records, so it is refreshed far less often than the counts.
  const load = (signal: AbortSignal) => call<SkewReport>(`${topicPath(topic.name)}/skew`, { signal });
  const loaded = useLoad(topic.id, load, { everyMs: 15_000, revision: String(topic.message_count > 0) });
  const show = (report: SkewReport) => (
    <>
      <Notice
        tone={report.cause === "none" && !report.skewed ? "good" : "hot"}
        title={causes.get(report.cause) ?? report.cause}
      >
        {report.advice}
      </Notice>
      <div class="pair">
        <Card
          title="Depth by partition"
          note={`The deepest holds ${report.ratio.toFixed(2)} times the average of ${count(report.avg_depth)} (dashed).`}
        >
          <DepthChart report={report} />
        </Card>
        <Card
          title="Busiest keys"
          note={`Of about ${plural(report.distinct_keys, "key")} in the newest records; ${percent(report.keyless_share)} have no key.`}
        >
          <HotKeys report={report} />
        </Card>
      </div>
      <Card title="Recent writes" note="Averaged from the oldest sampled record until now.">
        <Rates report={report} />
      </Card>
    </>
  );
  return (
    <Await loaded={loaded}>
      {(report) =>
        report.max_depth > 0 ? (
          show(report)
        ) : (
          <section class="card">
            <NoRecords topic={topic.name} />
          </section>
        )
      }
    </Await>
  );
}
