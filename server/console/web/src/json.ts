// Works on valid JSON as text. JSON.parse would round 9007199254740993, turn 19.90 into 19.9,
// reorder members with numeric names and drop repeated ones; a record must be shown as it is stored.

const whitespace = " \t\r\n";
const punctuation = "{}[],:";

interface Token {
  text: string;
  start: number;
}

function tokenEnd(json: string, start: number): number {
  const first = json.charAt(start);
  let end = start + 1;
  if (punctuation.includes(first)) return end;
  if (first === '"') {
    while (end < json.length && json[end] !== '"') end += json[end] === "\\" ? 2 : 1;
    return end + 1;
  }
  const delimiters = whitespace + punctuation;
  while (end < json.length && !delimiters.includes(json.charAt(end))) end++;
  return end;
}

function* tokens(json: string): Generator<Token> {
  for (let start = 0; start < json.length; ) {
    if (whitespace.includes(json.charAt(start))) {
      start++;
      continue;
    }
    const end = tokenEnd(json, start);
    yield { text: json.slice(start, end), start };
    start = end;
  }
}

const opens = (token: string) => token === "{" || token === "[";
const closes = (token: string) => token === "}" || token === "]";

/** The text of each element of an array; of an object, each name and value in turn. */
export function elements(json: string): string[] {
  const found: string[] = [];
  let depth = 0;
  let from = 0;
  for (const { text, start } of tokens(json)) {
    if (depth === 1) from = start;
    if (opens(text)) depth++;
    else if (closes(text) && --depth === 1) found.push(json.slice(from, start + 1));
    else if (depth === 1 && !punctuation.includes(text)) found.push(text);
  }
  return found;
}

/** An object's members in order: each name decoded, each value as its text. */
export function members(json: string): [name: string, value: string][] {
  const parts = elements(json);
  return parts.flatMap((part, i) => (i % 2 === 0 ? [[JSON.parse(part), parts[i + 1] ?? ""]] : []));
}

/** Writes an object from names and values that are JSON text already. */
export function object(entries: [name: string, value: string][]): string {
  return `{${entries.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(",")}}`;
}

/** Parses an object, but leaves one member, a user's own JSON, as its text. */
export function parseKeeping<Parsed>(json: string, kept: keyof Parsed): Parsed {
  return JSON.parse(
    object(members(json).map(([name, value]) => [name, name === kept ? JSON.stringify(value) : value])),
  );
}

export interface Span {
  kind: "name" | "string" | "literal" | "plain";
  text: string;
}

/** Lays JSON out on indented lines, changing only whitespace. It also takes JSON that was cut short. */
export function indent(json: string): Span[] {
  const all = Array.from(tokens(json), (token) => token.text);
  const spans: Span[] = [];
  let depth = 0;
  const newline = () => `\n${"  ".repeat(depth)}`;
  all.forEach((text, i) => {
    const next = all[i + 1] ?? "";
    if (opens(text)) {
      depth++;
      spans.push({ kind: "plain", text: closes(next) ? text : text + newline() });
    } else if (closes(text)) {
      depth--;
      spans.push({ kind: "plain", text: opens(all[i - 1] ?? "") ? text : newline() + text });
    } else if (text === "," || text === ":") {
      spans.push({ kind: "plain", text: text + (text === "," ? newline() : " ") });
    } else if (text.startsWith('"')) {
      spans.push({ kind: next === ":" ? "name" : "string", text });
    } else {
      spans.push({ kind: "literal", text });
    }
  });
  return spans;
}

/** The spans of `indent`, with no whitespace between tokens. */
export const oneLine = (json: string): Span[] =>
  indent(json).map(({ kind, text }) => ({ kind, text: kind === "plain" ? text.trim() : text }));
