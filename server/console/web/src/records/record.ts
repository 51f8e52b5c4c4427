import { elements, members, object } from "../json";

export interface Key {
  text: string;
  base64: boolean;
}

export function keyOf({ key, key_base64 }: { key?: string; key_base64?: string }): Key | undefined {
  if (key_base64 !== undefined) return { text: key_base64, base64: true };
  return key === undefined ? undefined : { text: key, base64: false };
}

/** The inverse of keyOf. */
export const keyQuery = ({ text, base64 }: Key) => (base64 ? { key_base64: text } : { key: text });

/** A fetched record, with its value still the text that the server sent. */
export interface StoredRecord {
  /** Unique within a topic. */
  id: string;
  partition: number;
  offset: number;
  timestamp: string;
  key?: Key;
  value: { kind: "json" | "base64" | "tombstone"; text: string };
  headers: [name: string, value: string][];
  /** The whole record as JSON, fit to be produced again. */
  json: string;
}

function parseRecord(json: string): StoredRecord {
  const fields = new Map(members(json));
  const text = (name: string): string => JSON.parse(fields.get(name) ?? '""');
  const partition = Number(fields.get("partition"));
  const offset = Number(fields.get("offset"));
  const key = keyOf(JSON.parse(object([...fields].filter(([name]) => name.startsWith("key")))));

  let value: StoredRecord["value"] = { kind: "tombstone", text: "" };
  if (fields.has("value")) value = { kind: "json", text: fields.get("value") ?? "" };
  if (fields.has("value_base64")) value = { kind: "base64", text: text("value_base64") };

  const headers = members(fields.get("headers") ?? "{}").map(([name, raw]): [string, string] => [
    name,
    JSON.parse(raw),
  ]);
  return { id: `${partition}/${offset}`, partition, offset, timestamp: text("timestamp"), key, value, headers, json };
}

export type Fetched<Answer> = Omit<Answer, "records"> & { records: StoredRecord[] };

export function parseFetched<Answer>(json: string): Fetched<Answer> {
  const fields = members(json);
  const records = fields.find(([name]) => name === "records")?.[1] ?? "[]";
  const rest = JSON.parse(object(fields.filter(([name]) => name !== "records")));
  return { ...rest, records: elements(records).map(parseRecord) };
}

/** A record as typed into the produce form. */
export type Draft = Record<"key" | "partition" | "format" | "value" | "headers", string>;

function encodeValue({ format, value }: Draft): [string, string] {
  if (format === "tombstone") return ["tombstone", "true"];
  if (format === "text") return ["value", JSON.stringify(value)];
  if (format === "base64") return ["value_base64", JSON.stringify(value.replace(/\s/g, ""))];
  try {
    JSON.parse(value);
  } catch (error) {
    throw new Error(`The value is not JSON (${error}). Correct it, or choose the format Text.`);
  }
  return ["value", value];
}

function encodeJSONHeaders(json: string): [string, string][] {
  const advice = "Write the headers as a JSON object of strings, or as one “name: value” a line.";
  try {
    JSON.parse(json);
  } catch (error) {
    throw new Error(`The headers are not JSON (${error}). ${advice}`);
  }
  if (!json.startsWith("{")) throw new Error(advice);
  return members(json).map(([name, value]) => {
    if (/^[[{n]/.test(value)) throw new Error(`The header “${name}” is not a string. ${advice}`);
    return [name, value.startsWith('"') ? value : JSON.stringify(value)];
  });
}

function encodeHeaders(lines: string): [string, string][] {
  const text = lines.trim();
  if (/^[[{]/.test(text)) return encodeJSONHeaders(text);
  if (text.startsWith('"')) return encodeJSONHeaders(`{${text}}`);
  return lines.split("\n").flatMap((line, i) => {
    if (line.trim() === "") return [];
    const colon = line.indexOf(":");
    if (colon < 1) throw new Error(`Line ${i + 1} of the headers needs the form “name: value”.`);
    return [[line.slice(0, colon).trim(), JSON.stringify(line.slice(colon + 1).trim())]];
  });
}

/** The body that produces a draft. A JSON value goes in as it was typed. */
export function encodeDraft(draft: Draft): string {
  const fields = [encodeValue(draft)];
  const headers = encodeHeaders(draft.headers);
  if (draft.key !== "") fields.push(["key", JSON.stringify(draft.key)]);
  if (draft.partition !== "") fields.push(["partition", draft.partition]);
  if (headers.length > 0) fields.push(["headers", object(headers)]);
  return object(fields);
}
