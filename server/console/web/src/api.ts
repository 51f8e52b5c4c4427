import { currentSession, setSession } from "./session";
import type { GroupList, TopicList } from "./types";

const timeoutMs = 30_000;
const maxListPages = 20;

/** A failure that the server explained, or code "unreachable" if no explanation came. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    readonly title: string,
    detail: string,
  ) {
    super(detail);
  }
}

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

/** Relative to the page, so the console also works under a proxy's path prefix. */
export const apiURL = (path: string) => new URL(`v1/${path}`, document.baseURI).href;

function explain(status: number, body: string): ApiError {
  try {
    const { code, title, detail } = JSON.parse(body);
    if ([code, title, detail].every((field) => typeof field === "string")) return new ApiError(code, title, detail);
  } catch {
    // Not Brock's answer; most likely a proxy's.
  }
  return new ApiError(
    "unreachable",
    `HTTP ${status}`,
    "The answer did not come from Brock. Check the proxy before it.",
  );
}

/** Calls the API and returns the answer's text. A 401 also sends the user to the sign-in form. */
export async function callText(path: string, { method, query, body, headers, signal }: Call = {}): Promise<string> {
  const { token } = currentSession();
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
    throw new ApiError("unreachable", "Brock does not answer", `Check that the server is running.${outcome}`);
  }
  if (response.ok) return text;
  if (response.status === 401 && token === currentSession().token) setSession({ token, refused: true });
  throw explain(response.status, text);
}

export async function call<Answer>(path: string, options?: Call): Promise<Answer> {
  return JSON.parse(await callText(path, options));
}

export interface Listing<Item> {
  items: Item[];
  /** There are more than the console reads. */
  truncated: boolean;
}

async function list<Page extends { has_more: boolean }, Item extends { name: string }>(
  path: string,
  itemsOf: (page: Page) => Item[],
  signal: AbortSignal,
): Promise<Listing<Item>> {
  const items: Item[] = [];
  for (let pages = 0; pages < maxListPages; pages++) {
    const page = await call<Page>(path, { query: { after: items.at(-1)?.name }, signal });
    items.push(...itemsOf(page));
    if (!page.has_more) return { items, truncated: false };
  }
  return { items, truncated: true };
}

export const listTopics = (signal: AbortSignal) => list("topics", (page: TopicList) => page.topics, signal);
export const listGroups = (signal: AbortSignal) => list("groups", (page: GroupList) => page.groups, signal);
