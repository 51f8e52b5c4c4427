import type { API } from "./api.js";
import { type BrockError, isBrockError } from "./errors.js";
import type { Schemas } from "./records.js";
import { sleep } from "./transport.js";

const maxCheckInMs = 2000;

export interface Member {
  api: API;
  path: { group: string; member: string };
  sessionTimeoutMs: number;
  processingTimeoutMs: number;
}

/** What a consumer must do before it gives the program more. */
export type Step =
  | "give" // give the next record
  | "poll" // all are handled
  | "checkIn" // commit and ask the group first
  | "rewind" // drop the unhandled records; all others are committed
  | { lost: BrockError }; // drop the poll, and report the loss

/** Tells whether `error` says that a poll's cursor no longer speaks for its member or its partitions. */
export function voidsCursor(error: unknown): error is BrockError {
  return isBrockError(error, "fenced", "member_expired", "member_replaced");
}

/**
 * One poll's records on their way through the program. While the program works, it checks in with the
 * group: it commits what is handled, and sends a heartbeat.
 *
 * Counted from the first record, committed <= handled <= given <= records.length.
 */
export class Delivery {
  readonly records: Schemas["Record"][];
  readonly cursor: string;
  readonly receivedAtMs = performance.now();
  readonly #member: Member;
  readonly #intervalMs: number;
  /** Kept apart, since the program may change its records. */
  readonly #places: Schemas["CommittedOffset"][];
  #given = 0;
  #handled = 0;
  #committed = 0;
  /** When a record was last handled. */
  #progressAtMs = this.receivedAtMs;
  /** When the group last took a heartbeat, or -Infinity if a check-in is due at once. */
  #confirmedAtMs = this.receivedAtMs;
  /** The index of the last record whose partition is moving to another member. */
  #lastMoving = -1;
  #declined = false;
  /** The refusal that voided the cursor. */
  #lost: BrockError | undefined;
  #checkIns: AbortController | undefined;

  constructor(member: Member, poll: Schemas["PollResult"]) {
    this.#member = member;
    this.#intervalMs = Math.min(member.sessionTimeoutMs / 3, maxCheckInMs);
    this.records = poll.records;
    this.cursor = poll.cursor;
    this.#places = poll.records.map(({ topic, partition, offset }) => ({ topic, partition, offset: offset + 1 }));
  }

  get uncommitted(): number {
    return this.#given - this.#committed;
  }

  nextStep(): Step {
    if (this.#lost) return { lost: this.#lost };
    if (this.#handled === this.records.length) return "poll";
    // The group may have dropped this member unnoticed, and given its records to another.
    // This also keeps a member alive whose work never lets a timer run.
    if (performance.now() - this.#confirmedAtMs > 2 * this.#intervalMs) return "checkIn";
    if (this.#handled > this.#lastMoving && !this.#declined) return "give";
    return this.#committed < this.#handled ? "checkIn" : "rewind";
  }

  /** Returns the first unhandled record. */
  give(): Schemas["Record"] {
    this.#given = this.#handled + 1;
    return this.records[this.#handled] as Schemas["Record"];
  }

  /** Counts every record given so far as handled. */
  markHandled(): void {
    this.#handled = this.#given;
    this.#progressAtMs = performance.now();
  }

  markTransacted(): void {
    this.#given = this.records.length;
    this.#committed = this.#given;
    this.markHandled();
  }

  /**
   * Has the records polled again. A check-in comes first, because a poll without a cursor would take
   * the member's name back from a process that has replaced it.
   */
  decline(): void {
    this.#declined = true;
    this.#confirmedAtMs = Number.NEGATIVE_INFINITY;
  }

  /** Checks in in the background, until `stopCheckIns` is called, the cursor is void, or the program is stuck. */
  startCheckIns(): void {
    this.stopCheckIns();
    this.#checkIns = new AbortController();
    void this.#keepAlive(this.#checkIns.signal);
  }

  stopCheckIns(): void {
    this.#checkIns?.abort();
  }

  async #keepAlive(signal: AbortSignal): Promise<void> {
    for (;;) {
      await sleep(this.#intervalMs, signal);
      if (signal.aborted) return;
      if (this.#lost || performance.now() - this.#progressAtMs >= this.#member.processingTimeoutMs) {
        this.#confirmedAtMs = Number.NEGATIVE_INFINITY;
        return;
      }
      // A failure that lasts makes the next check-in overdue, and the consumer then meets it itself.
      await this.checkIn(signal).catch(() => {});
    }
  }

  /** A loss throws nothing here: `nextStep` reports it. */
  async checkIn(signal: AbortSignal | undefined): Promise<void> {
    const { api, path } = this.#member;
    try {
      await this.#commitPart(signal);
      const args = { path, body: { cursor: this.cursor }, signal };
      const { assignment } = await api.request("post", "/v1/groups/{group}/members/{member}/heartbeat", args);
      const assigned = new Set(assignment.map(partitionName));
      this.#lastMoving = this.#places.map((place) => assigned.has(partitionName(place))).lastIndexOf(false);
      this.#confirmedAtMs = performance.now();
    } catch (error) {
      if (!voidsCursor(error)) throw error;
      this.#lost = error;
    }
  }

  /** Commits the handled records. */
  commit(): Promise<void> {
    return this.#handled < this.records.length ? this.#commitPart(undefined) : this.#sendCommit(undefined, undefined);
  }

  async #commitPart(signal: AbortSignal | undefined): Promise<void> {
    const newest = new Map(this.#places.slice(this.#committed, this.#handled).map((p) => [partitionName(p), p]));
    if (newest.size > 0) await this.#sendCommit([...newest.values()], signal);
  }

  async #sendCommit(offsets: Schemas["CommittedOffset"][] | undefined, signal: AbortSignal | undefined): Promise<void> {
    const { api, path } = this.#member;
    const handled = this.#handled;
    await api.request("post", "/v1/groups/{group}/commits", { path, body: { cursor: this.cursor, offsets }, signal });
    this.#committed = Math.max(this.#committed, handled);
  }
}

function partitionName({ topic, partition }: Schemas["TopicPartition"]): string {
  return `${topic}/${partition}`;
}
