import { session, signOut } from "./session";

const timeoutMs = 30_000;

/** A failure that the server explained, or code "unreachable" if no explanation came. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    readonly title: string,
    detail: string,
    readonly retriable = false,
  ) {
    super(detail);
  }
}

export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));

/** An outage, which may pass, as against a refusal. */
export const isTransient = (error: Error) => error instanceof ApiError && error.retriable;

let clockOffsetMs = 0;

/** The time by the server's clock, to the second. The browser's may be far off. */
export const serverNowMs = () => Date.now() + clockOffsetMs;

export type Query = Record<string, string | number | undefined>;

export interface Call {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  query?: Query;
  /** JSON text, so that the caller decides its every digit. */
  body?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const topicPath = (name: string) => `topics/${encodeURIComponent(name)}`;
export const groupPath = (name: string) => `groups/${encodeURIComponent(name)}`;
export const queuePath = (name: string) => `queues/${encodeURIComponent(name)}`;
export const hookPath = (name: string) => `hooks/${encodeURIComponent(name)}`;

/** Relative to the page, so the console also works under a proxy's path prefix. */
export const apiURL = (path: string) => new URL(`v1/${path}`, document.baseURI).href;

function explain(status: number, body: string): ApiError {
  try {
    const { code, title, detail, retriable } = JSON.parse(body);
    const isProblem = [code, title, detail].every((field) => typeof field === "string");
    if (isProblem) return new ApiError(code, title, detail, retriable === true);
  } catch {
    // Not Brock's answer; most likely a proxy's.
  }
  return new ApiError(
    "unreachable",
    `HTTP ${status}`,
    "The answer did not come from Brock. Check the proxy before it.",
    true,
  );
}

/** Calls the API and returns the answer as it came. A 401 also sends the user to the sign-in form. */
export async function send(
  path: string,
  { method, query, body, headers, signal }: Call = {},
): Promise<{ status: number; text: string }> {
  // A browser resolves such a segment, and would send the request to another route.
  if (/\/\.{0,2}(\/|\?|$)/.test(path)) throw new Error("A name cannot be blank, “.” or “..” in the console.");
  const { token } = session.value;
  const timeout = AbortSignal.timeout(timeoutMs);
  let response: Response;
  let text: string;
  try {
    response = await fetch(apiURL(withQuery(path, query)), {
      method,
      body,
      headers: {
        ...headers,
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    text = await response.text();
  } catch {
    const outcome = method ? " The change may or may not have been made." : "";
    throw new ApiError("unreachable", "Brock does not answer", `Check that the server is running.${outcome}`, true);
  }
  const answeredAtMs = Date.parse(response.headers.get("Date") ?? "");
  if (answeredAtMs) clockOffsetMs = answeredAtMs - Date.now();
  if (response.ok) return { status: response.status, text };
  if (response.status === 401 && token === session.value.token) signOut(token);
  throw explain(response.status, text);
}

export async function call<Answer>(path: string, options?: Call): Promise<Answer> {
  return JSON.parse((await send(path, options)).text);
}
