import { useState } from "preact/hooks";
import { clip, count, utc } from "../format";
import { indent, oneLine, type Span } from "../json";
import { CopyButton } from "../ui/feedback";
import { Badge } from "../ui/layout";
import type { Key, StoredRecord } from "./record";

const previewLength = 200;
const detailLength = 20_000;

export function KeyText({ value: key, length }: { value?: Key; length: number }) {
  if (!key) return <span class="muted">no key</span>;
  if (key.text === "") return <Badge>empty key</Badge>;
  return (
    <>
      {key.base64 && <Badge>base64</Badge>} <code>{clip(key.text, length)}</code>
    </>
  );
}

const coloured = (spans: Span[]) =>
  spans.map(({ kind, text }, i) =>
    kind === "plain" ? (
      text
    ) : (
      <span key={i} class={`json-${kind}`}>
        {text}
      </span>
    ),
  );

function Preview({ value }: { value: StoredRecord["value"] }) {
  const text = clip(value.text, previewLength);
  if (value.kind === "json") return <code class="preview">{coloured(oneLine(text))}</code>;
  return (
    <>
      <Badge>{value.kind}</Badge> <code>{text}</code>
    </>
  );
}

function Value({ value }: { value: StoredRecord["value"] }) {
  const [whole, setWhole] = useState(false);
  if (value.kind === "tombstone") return <span class="muted">A tombstone: it deletes its key.</span>;
  const start = value.text.slice(0, detailLength);
  return (
    <>
      <pre class="value">{whole ? value.text : value.kind === "json" ? coloured(indent(start)) : start}</pre>
      {!whole && value.text.length > detailLength && (
        <button type="button" class="small" onClick={() => setWhole(true)}>
          Show all {count(value.text.length)} characters
        </button>
      )}
    </>
  );
}

function Detail({ record }: { record: StoredRecord }) {
  return (
    <div class="stack">
      <dl class="detail">
        <dt>Time</dt>
        <dd>
          <code>{record.timestamp}</code>
        </dd>
        <dt>Key</dt>
        <dd>
          <KeyText value={record.key} length={Number.POSITIVE_INFINITY} />
        </dd>
        {record.headers.length > 0 && <dt>Headers</dt>}
        {record.headers.map(([name, value], i) => (
          <dd key={i}>
            <code class="json-name">{name}</code>: <code>{value}</code>
          </dd>
        ))}
        <dt>{record.value.kind === "base64" ? "Value, in base64" : "Value"}</dt>
        <dd>
          <Value value={record.value} />
        </dd>
      </dl>
      <div class="actions">
        <CopyButton text={record.value.text} label="Copy value" />
        <CopyButton text={record.json} label="Copy record" />
      </div>
    </div>
  );
}

function Row({ record, onOpen }: { record: StoredRecord; onOpen?: () => void }) {
  const [open, setOpen] = useState(false);
  const toggle = () => {
    if (!open) onOpen?.();
    setOpen(!open);
  };
  return (
    <>
      <tr class={open ? "record open" : "record"}>
        <td>
          <button
            type="button"
            class="bare disclose"
            aria-expanded={open}
            aria-label={`Partition ${record.partition}, offset ${record.offset}`}
            onClick={toggle}
          >
            <span class="muted">{record.partition} /</span> {record.offset}
          </button>
        </td>
        <td class="extra muted">{utc(record.timestamp)}</td>
        <td>
          <KeyText value={record.key} length={previewLength} />
        </td>
        <td>
          <Preview value={record.value} />
        </td>
      </tr>
      {open && (
        <tr class="record-detail">
          <td colSpan={4}>
            <Detail record={record} />
          </td>
        </tr>
      )}
    </>
  );
}

export function RecordTable({ records, onOpen }: { records: StoredRecord[]; onOpen?: () => void }) {
  return (
    <table class="records">
      <thead>
        <tr>
          <th scope="col">Partition / offset</th>
          <th scope="col" class="extra">
            Time (UTC)
          </th>
          <th scope="col">Key</th>
          <th scope="col">Value</th>
        </tr>
      </thead>
      <tbody>
        {records.map((record) => (
          <Row key={record.id} record={record} onOpen={onOpen} />
        ))}
      </tbody>
    </table>
  );
}
