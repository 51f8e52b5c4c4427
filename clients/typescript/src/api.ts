import { clientError } from "./errors.js";
import { randomID, stringifyJSON } from "./json.js";
import type { Schemas } from "./records.js";
import type { paths } from "./schema.gen.js";
import { type Call, type ClientOptions, type Effect, Transport } from "./transport.js";

type Method = "get" | "put" | "post" | "patch" | "delete";
type PathFor<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends { responses: unknown } ? P : never;
}[keyof paths];
type Operation<M extends Method, P extends keyof paths> = paths[P][M];
type JSONOf<T> = T extends { content: { "application/json": infer B } } ? B : undefined;

/** An operation's `path`, `query` and `header` parameters and its JSON `body`, as the spec types them. */
export type Arguments<O> = (O extends { parameters: infer P } ? Omit<P, "cookie"> : never) &
  (O extends { requestBody?: infer B } ? { body?: JSONOf<NonNullable<B>> } : unknown) & {
    /** A body to send as it is, in place of `body`. */
    raw?: { type: string; data: string | Blob | Uint8Array };
    signal?: AbortSignal;
  };

// A fetch answers 204 only to an event stream.
type Success<R> = keyof R & (200 extends keyof R ? 200 | 201 | 202 : 201 | 202 | 204);

export type Answer<O> = O extends { responses: infer R } ? JSONOf<R[Success<R>]> : never;

export type Query<M extends Method, P extends keyof paths> =
  Operation<M, P> extends { parameters: { query?: infer Q } } ? NonNullable<Q> : never;

interface LooseArguments {
  path?: Record<string, string | number>;
  query?: Record<string, unknown>;
  header?: Record<string, string | undefined>;
  body?: unknown;
  raw?: { type: string; data: BodyInit };
  signal?: AbortSignal;
}

/** Calls any route of openapi.yaml, typed by the generated schema. */
export class API {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
  }

  /** Calls a route and returns its JSON answer. A write gets a random Idempotency-Key unless it has one. */
  async request<M extends Method, P extends PathFor<M>>(
    method: M,
    path: P,
    args: Arguments<Operation<M, P>>,
  ): Promise<Answer<Operation<M, P>>> {
    const answer = await this.#transport.send(toCall(method, path, args as LooseArguments), this.#transport.readJSON);
    return answer as Answer<Operation<M, P>>;
  }

  /** Gets a route that need not answer JSON, such as a value, the metrics or a backup. The body is yours to read. */
  async download<P extends PathFor<"get">>(path: P, args: Arguments<Operation<"get", P>>): Promise<Response> {
    return this.#transport.send(toCall("get", path, args as LooseArguments), async (response) => response);
  }
}

function toCall(method: Method, path: string, args: LooseArguments): Call {
  const effect = effectOf(method, path, args.body);
  const headers = Object.fromEntries(present(args.header));
  if (effect === "keyedWrite") headers["Idempotency-Key"] ||= randomID();
  const body = args.raw?.data ?? (args.body === undefined ? undefined : stringifyJSON(args.body));
  if (body !== undefined) headers["Content-Type"] = args.raw?.type ?? "application/json";

  const query = new URLSearchParams(present(args.query)).toString();
  const target = path.replace(/\{(\w+)\}/g, (_, name) => segment(name, args.path?.[name])) + (query && `?${query}`);
  const wait = args.query?.wait ?? (args.body as { wait?: string } | undefined)?.wait;
  return { method: method.toUpperCase(), target, headers, body, effect, waitMs: waitMs(wait), signal: args.signal };
}

function effectOf(method: Method, path: string, body: unknown): Effect {
  // A second rotation would drop the secret that the endpoint still has.
  if ((body as Schemas["QueueSettings"] | undefined)?.push?.rotate_secret) return "onceOnly";
  if (method === "post" && /\/(records|ingest|transactions)$/.test(path)) return "keyedWrite";
  if (method === "post" && /\/(reset|redrive|tokens)$/.test(path)) return "onceOnly";
  // Of the deletions, only a trim and a leave do nothing more when repeated. An erasure would take newer records.
  return method === "delete" && !/\/(\{partition\}\/records|\{member\})$/.test(path) ? "onceOnly" : "harmless";
}

function present(values: Record<string, unknown> = {}): [string, string][] {
  return Object.entries(values).flatMap(([name, v]): [string, string][] => (v == null ? [] : [[name, String(v)]]));
}

/** Refuses the names that would address another route once in a path. */
function segment(name: string, value: string | number | undefined): string {
  const text = String(value ?? "");
  if (["", ".", ".."].includes(text)) {
    throw clientError(
      "invalid_request",
      `${name} cannot be "${text}"; use 1 to 249 letters, digits, dots, underscores and hyphens`,
    );
  }
  return encodeURIComponent(text);
}

function waitMs(wait: unknown): number {
  if (wait == null) return 0;
  const [, count, unit] = /^(\d+)(ms|s)$/.exec(String(wait)) ?? [];
  const longestMs = 300_000;
  return unit ? Math.min(Number(count) * (unit === "s" ? 1000 : 1), longestMs) : longestMs;
}

/** Writes milliseconds as the API's duration. */
export function duration(ms: number): string {
  return `${Math.round(ms)}ms`;
}
