const serverLimit = 1000;
/** Makes a limit that is too high again cost one poll in a hundred. */
const pollsBeforeGrowing = 100;

/** The most records that a poll asks for. It shrinks when a poll proves too much, and grows back slowly. */
export class PollLimit {
  readonly #configured: number | undefined;
  /** 0 while the configured limit holds. */
  #reduced = 0;
  #polls = 0;

  constructor(configured: number | undefined) {
    this.#configured = configured;
  }

  get current(): number | undefined {
    return this.#reduced || this.#configured;
  }

  shrink(to: number): void {
    this.#reduced = Math.max(Math.floor(to), 1);
    this.#polls = 0;
  }

  /** Shrinks to what takes half of the time allowed, if a poll of `count` records took more than all of it. */
  fit(count: number, tookMs: number, allowedMs: number): void {
    if (count > 0 && tookMs > allowedMs) this.shrink((count * allowedMs) / tookMs / 2);
  }

  countPoll(): void {
    this.#polls++;
    if (this.#polls < pollsBeforeGrowing) return;
    this.#polls = 0;
    this.#reduced *= 2;
    if (this.#reduced >= (this.#configured ?? serverLimit)) this.#reduced = 0;
  }
}
