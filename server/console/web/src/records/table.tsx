import { useMemo, useState } from "preact/hooks";
import { clip, count, utc } from "../format";
import { indent, oneLine, type Span } from "../json";
import { recordsHref } from "../route";
import { CopyButton } from "../ui/copy";
import { Badge } from "../ui/layout";
import { textOfBytes, unescaped } from "./readable";
import { type Key, keyQuery, type StoredRecord } from "./record";

const previewLength = 200;
const detailLength = 20_000;

/** Bytes as the text that they hold, or else in base64. */
function Bytes({ base64, length }: { base64: string; length: number }) {
  const text = useMemo(() => textOfBytes(base64), [base64]);
  return (
    <>
      <Badge>{text === undefined ? "base64" : "bytes"}</Badge> <code>{clip(text ?? base64, length)}</code>
    </>
  );
}

export function KeyText({ value: key, length }: { value?: Key; length: number }) {
  if (!key) return <span class="muted">no key</span>;
  if (key.text === "") return <Badge>empty key</Badge>;
  return key.base64 ? <Bytes base64={key.text} length={length} /> : <code>{clip(key.text, length)}</code>;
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
  if (value.kind === "tombstone") return <Badge>tombstone</Badge>;
  if (value.kind === "base64") return <Bytes base64={value.text} length={previewLength} />;
  // An escape takes up to 12 characters for one.
  const text = clip(unescaped(value.text.slice(0, 12 * previewLength + 12)), previewLength);
  return <code class="preview">{coloured(oneLine(text))}</code>;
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

/** The value in a form that is easier to read than the stored one, if it has such a form. */
function readableOf({ kind, text }: StoredRecord["value"]): string | undefined {
  const readable = kind === "base64" ? textOfBytes(text) : unescaped(text);
  return readable === text ? undefined : readable;
}

function Detail({ topic, record }: { topic: string; record: StoredRecord }) {
  const readable = useMemo(() => readableOf(record.value), [record]);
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
        {readable !== undefined && (
          <>
            <dt>As text</dt>
            <dd>
              <Value value={{ ...record.value, text: readable }} />
            </dd>
          </>
        )}
      </dl>
      <div class="actions">
        <CopyButton text={record.value.text} label="Copy value" />
        <CopyButton text={record.json} label="Copy record" />
        {record.key?.text && (
          <a class="button small" href={recordsHref(topic, keyQuery(record.key))}>
            Find this key
          </a>
        )}
      </div>
    </div>
  );
}

function Row({ topic, record, onOpen }: { topic: string; record: StoredRecord; onOpen?: () => void }) {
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
        <td class="muted">{utc(record.timestamp)}</td>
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
            <Detail topic={topic} record={record} />
          </td>
        </tr>
      )}
    </>
  );
}

interface TableProps {
  topic: string;
  records: StoredRecord[];
  onOpen?: () => void;
}

export function RecordTable({ topic, records, onOpen }: TableProps) {
  return (
    <table class="records">
      <thead>
        <tr>
          <th scope="col">Partition / offset</th>
          <th scope="col">Time (UTC)</th>
          <th scope="col">Key</th>
          <th scope="col">Value</th>
        </tr>
      </thead>
      <tbody>
        {records.map((record) => (
          <Row key={record.id} topic={topic} record={record} onOpen={onOpen} />
        ))}
      </tbody>
    </table>
  );
}
