import { BrockError, clientError, type ErrorCode, outcomeUnknown } from "./errors.js";
import { parseJSON } from "./json.js";

export interface ClientOptions {
  /** One node or several of one cluster. The client stays with one until it fails. Default: http://127.0.0.1:7092. */
  url?: string | string[];
  /** Sent as a bearer token. */
  token?: string;
  /**
   * How long a call goes on starting new attempts after retriable failures. Default: a minute.
   * 0 turns retries off. Keep it well under the topics' `dedupe_window`.
   */
  retryForMs?: number;
  /** Bounds one attempt, on top of any wait that it asks for. Default: 30 s. */
  timeoutMs?: number;
  /** Told of each failure that will be retried. */
  onRetry?: (error: BrockError) => void;
  /** Reads answers. The default turns integers beyond 2^53 into bigints; JSON.parse rounds them. */
  parse?: (text: string) => unknown;
  fetch?: typeof fetch;
}

/** What sending a request twice does: nothing more, one write under an Idempotency-Key, or maybe two changes. */
export type Effect = "harmless" | "keyedWrite" | "onceOnly";

export interface Call {
  method: string;
  /** The path and query. */
  target: string;
  headers: Record<string, string>;
  body?: BodyInit;
  effect: Effect;
  waitMs: number;
  signal?: AbortSignal;
}

const defaultTimeoutMs = 30_000;

interface Failure {
  error: BrockError;
  /** The server may have acted on the request. */
  ambiguous: boolean;
  retryAfterMs: number;
}

/** Sends calls to one of several nodes, with timeouts and retries. */
export class Transport {
  readonly #options: ClientOptions;
  readonly #nodes: string[];
  #turn = 0;

  constructor(options: ClientOptions) {
    this.#options = options;
    this.#nodes = [options.url ?? "http://127.0.0.1:7092"].flat().map((url) => url.replace(/\/+$/, ""));
    if (this.#nodes.length === 0) throw new TypeError("url is an empty list");
    for (const node of this.#nodes) {
      if (/^[^/]*\/\/[^/]*@/.test(node))
        throw new TypeError("a server URL cannot hold a password; use the token option");
      if (!/^https?:\/\/[^/]/.test(node))
        throw new TypeError(`"${node}" is not a server URL such as http://127.0.0.1:7092`);
    }
    if (/[^ -~]/.test(options.token ?? ""))
      throw new TypeError("the token is not plain ASCII; remove any line end from it");
  }

  readonly readJSON = async (response: Response): Promise<unknown> => {
    const text = await response.text();
    return text === "" && response.status !== 200 ? undefined : (this.#options.parse ?? parseJSON)(text);
  };

  /** Makes attempts until one succeeds, one fails for good, or retryForMs has passed. */
  async send<T>(call: Call, read: (response: Response) => Promise<T>): Promise<T> {
    const { retryForMs = 60_000, timeoutMs = defaultTimeoutMs } = this.#options;
    // A process that was suspended must not repeat a write after the server has forgotten its key.
    // Only the wall clock counts a machine's sleep.
    const lastRepeat = Date.now() + timeoutMs + retryForMs;
    let failingSince: number | undefined;
    let ambiguous = false;
    for (let tries = 0; ; tries++) {
      call.signal?.throwIfAborted();
      const turn = this.#turn;
      const result = await this.#attempt(this.#nodes[turn % this.#nodes.length] as string, call, read);
      if ("value" in result) return result.value;
      call.signal?.throwIfAborted();

      const { error } = result;
      ambiguous ||= result.ambiguous;
      failingSince ??= performance.now();
      if (error.retriable && this.#turn === turn) this.#turn++;
      const outOfTime = performance.now() - failingSince >= retryForMs;
      if (!error.retriable || outOfTime || (ambiguous && call.effect === "onceOnly")) {
        throw ambiguous && call.effect !== "harmless" ? outcomeUnknown(error) : error;
      }
      this.#options.onRetry?.(error);
      // Every node gets its turn before the client backs off.
      if ((tries + 1) % this.#nodes.length === 0) {
        const backoffMs = 50 * 2 ** Math.min(Math.floor(tries / this.#nodes.length), 5);
        await sleep(Math.max(result.retryAfterMs, (backoffMs * (1 + Math.random())) / 2), call.signal);
      }
      if (ambiguous && call.effect === "keyedWrite" && Date.now() > lastRepeat) throw outcomeUnknown(error);
    }
  }

  async #attempt<T>(
    node: string,
    call: Call,
    read: (response: Response) => Promise<T>,
  ): Promise<{ value: T } | Failure> {
    const { token, timeoutMs = defaultTimeoutMs, fetch: send = fetch } = this.#options;
    // Made outside the try, so that a malformed header is not taken for a network fault.
    const headers = new Headers(token ? { ...call.headers, Authorization: `Bearer ${token}` } : call.headers);
    const controller = new AbortController();
    const abort = () => controller.abort(new Error("no answer in time"));
    const timer = setTimeout(abort, timeoutMs + call.waitMs);
    call.signal?.addEventListener("abort", abort);
    try {
      // Following a redirect would turn a POST into a GET whose 200 looks like an acknowledgement.
      const init = {
        method: call.method,
        headers,
        body: call.body,
        redirect: "manual",
        signal: controller.signal,
      } as const;
      const response = await send(node + call.target, init);
      return response.ok ? { value: await read(response) } : await answerFailure(node, response);
    } catch (cause) {
      return networkFailure(node, cause);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener("abort", abort);
    }
  }
}

/** What a status means that comes without a problem. */
const proxyCodes: Record<number, ErrorCode> = { 408: "request_timeout", 413: "too_large", 429: "unavailable" };

async function answerFailure(node: string, response: Response): Promise<Failure> {
  const { status } = response;
  const retryAfterMs = Math.min(Number(response.headers.get("Retry-After")) || 0, 30) * 1000;
  const problem = await response.json().catch(() => undefined);
  if (typeof problem?.code === "string") {
    return {
      error: new BrockError(problem),
      ambiguous: ["outcome_unknown", "internal"].includes(problem.code),
      retryAfterMs,
    };
  }
  const code = status >= 500 ? "unavailable" : (proxyCodes[status] ?? "invalid_request");
  const detail = `${node} answered HTTP ${status} without a Brock problem; check the URL and any proxy`;
  return { error: clientError(code, detail, { status }), ambiguous: status >= 500, retryAfterMs };
}

function networkFailure(node: string, cause: unknown): Failure {
  // Node gives the reason as the cause of fetch's error. A browser gives none, so the request may have arrived.
  const reason = ((cause as Error | undefined)?.cause ?? cause) as { code?: string; message?: string } | undefined;
  const neverSent = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"].includes(reason?.code ?? "");
  const badTLS = /CERT|^UNABLE_TO_VERIFY|^ERR_SSL_WRONG_VERSION/.test(reason?.code ?? "");
  const detail = `request to ${node} failed: ${reason?.message || reason?.code}`;
  const error = clientError("unavailable", detail, { cause, retriable: !badTLS });
  return { error, ambiguous: !neverSent && !badTLS, retryAfterMs: 0 };
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Separates two rounds of retries in the loops that never give up. */
export const outagePauseMs = 1000;
