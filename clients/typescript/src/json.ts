// JSON that keeps large integers exact. Node 20 cannot hook into the text of a number,
// so such integers pass through JSON.parse and JSON.stringify as strings with an unguessable prefix.

/** Returns 128 random bits as hex. Unlike randomUUID, it also works on pages served over plain HTTP. */
export function randomID(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");
}

let secretMark: string | undefined;

function mark(): string {
  secretMark ??= `${randomID()}:`;
  return secretMark;
}

/** Like JSON.parse, but an integer that a number cannot hold exactly becomes a bigint. */
export function parseJSON(text: string): unknown {
  if (!/[\s,:[]-?\d{16}|^-?\d{16}/.test(text)) return JSON.parse(text);
  const prefix = mark();
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const large = !inString && /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
    return large ? `"${prefix}${token}"` : token;
  });
  return JSON.parse(marked, (_, v) =>
    typeof v === "string" && v.startsWith(prefix) ? BigInt(v.slice(prefix.length)) : v,
  );
}

/** Like JSON.stringify, but writes a bigint as an integer, and refuses NaN, Infinity and bytes instead of mangling them. */
export function stringifyJSON(value: unknown): string {
  let marked = false;
  const text = JSON.stringify(value, (name, v) => {
    if (typeof v === "number" && !Number.isFinite(v)) throw new TypeError(`"${name}" is ${v}, which JSON cannot hold`);
    if (v instanceof ArrayBuffer || ArrayBuffer.isView(v) || v instanceof Blob)
      throw new TypeError(`"${name}" is bytes, which JSON cannot hold; give a Uint8Array as the whole key or value`);
    if (typeof v !== "bigint") return v;
    marked = true;
    return mark() + v;
  });
  return marked ? text.replace(new RegExp(`"${mark()}(-?\\d+)"`, "g"), "$1") : text;
}
