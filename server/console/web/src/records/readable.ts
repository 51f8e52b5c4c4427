// Readable forms of what is stored escaped or as bytes. Characters that cannot be seen are never made invisible.

const visible = /^[\p{L}\p{M}\p{N}\p{P}\p{S}]+$/u;
const invisible = /[^\P{C}\t\r\n]/u;
/** Any escape is matched, so that the second half of `\\` cannot begin one. A surrogate pair is one match. */
const anEscape = /\\ud[89ab][0-9a-f]{2}\\u[0-9a-f]{4}|\\u[0-9a-f]{4}|\\./gi;

/** The same JSON, with `\u5c71` written as `山`. */
export function unescaped(json: string): string {
  return json.replace(anEscape, (sequence) => {
    if (sequence.length === 2) return sequence;
    const character: string = JSON.parse(`"${sequence}"`);
    return visible.test(character) ? JSON.stringify(character).slice(1, -1) : sequence;
  });
}

/** The text that bytes hold, if they are UTF-8 and printable. */
export function textOfBytes(base64: string): string | undefined {
  const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return text === "" || invisible.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}
