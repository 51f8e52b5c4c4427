import type { Schemas } from "./records.js";

/** The codes known today. A server may send others. */
export type ErrorCode =
  | "invalid_request"
  | "unauthenticated"
  | "forbidden"
  | "topic_not_found"
  | "partition_not_found"
  | "record_not_found"
  | "group_not_found"
  | "queue_not_found"
  | "hook_not_found"
  | "not_found"
  | "method_not_allowed"
  | "request_timeout"
  | "topic_exists"
  | "token_exists"
  | "queue_exists"
  | "offset_conflict"
  | "key_conflict"
  | "schema_violation"
  | "idempotency_conflict"
  | "fenced"
  | "member_expired"
  | "member_replaced"
  | "group_active"
  | "commit_behind"
  | "already_committed"
  | "offset_expired"
  | "offset_out_of_range"
  | "too_large"
  | "unsupported_media_type"
  | "overloaded"
  | "data_corrupt"
  | "internal"
  | "unavailable"
  | "outcome_unknown"
  | "disk_full"
  | "producer_stopped"
  | (string & {});

/**
 * A failed request: the server's problem, or one that the client made in its place.
 *
 * A write fails with `outcome_unknown` if any of its attempts may have taken effect, and the last
 * attempt's error is then the `cause`. After any other code, the call stored no record.
 */
export class BrockError extends Error {
  override readonly name = "BrockError";
  readonly code: ErrorCode;
  /** The HTTP status, or 0 if no server answered. */
  readonly status: number;
  readonly retriable: boolean;

  /** @param problem The whole problem, with any figures such as `log_start_offset`. */
  constructor(
    readonly problem: Schemas["Problem"],
    cause?: unknown,
  ) {
    super(`${problem.detail} (${problem.code})`, { cause });
    this.code = problem.code;
    this.status = problem.status;
    this.retriable = problem.retriable;
  }
}

/**
 * Tells whether `error` is a BrockError and, if codes are given, has one of them.
 * A `producer_stopped` also has the code of the failure that stopped the producer, which is its `cause`.
 */
export function isBrockError(error: unknown, ...codes: ErrorCode[]): error is BrockError {
  if (!(error instanceof BrockError)) return false;
  if (codes.length === 0 || codes.includes(error.code)) return true;
  return error.code === "producer_stopped" && isBrockError(error.cause, ...codes);
}

export function isRetriable(error: unknown): boolean {
  return error instanceof BrockError && error.retriable;
}

export function clientError(
  code: ErrorCode,
  detail: string,
  more: { cause?: unknown; status?: number; retriable?: boolean } = {},
): BrockError {
  const { cause, status = 0, retriable = ["unavailable", "outcome_unknown", "request_timeout"].includes(code) } = more;
  return new BrockError({ title: code, status, code, detail, retriable }, cause);
}

/** Ends a write that may have taken effect. */
export function outcomeUnknown(last: BrockError): BrockError {
  const detail = `the request may or may not have taken effect: ${last.message}`;
  return clientError("outcome_unknown", detail, {
    cause: last,
    status: last.status,
    retriable: last.code !== "internal",
  });
}
