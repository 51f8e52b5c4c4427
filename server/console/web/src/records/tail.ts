import { useEffect, useRef, useState } from "preact/hooks";
import { asError, rest } from "../hooks";
import { pageSize, readBackward, readForward, type Source } from "./read";
import type { StoredRecord } from "./record";

const maxShown = 2 * pageSize;
const pauseMs = 400;
const retryMs = 2000;

export interface Tail {
  /** Newest first; absent until the first read. */
  records?: StoredRecord[];
  /** Records came faster than they are read, so the tail jumped to the end. */
  skipping?: boolean;
  caveat?: string;
  error?: Error;
}

/**
 * Shows the newest records and adds each new one, until it falls a page behind; then it returns.
 * An event stream would instead deliver every record of a flood to a tab that can show a hundred.
 */
async function followUntilBehind(source: Source, signal: AbortSignal, show: (tail: Tail) => void): Promise<void> {
  // The end is taken first, so that a record stored between these two reads is not missed.
  let { next } = await readForward(source, { from: "latest" }, signal);
  const newest = await readBackward(source, undefined, signal);
  let { records } = newest;
  show({ records, caveat: newest.caveat });
  for (let wait = "0"; ; wait = "20s") {
    await rest(pauseMs, signal);
    const page = await readForward(source, { ...next, wait }, signal);
    if (page.more) return;
    const known = new Set(records.map((record) => record.id));
    records = [...page.records.filter((record) => !known.has(record.id)).reverse(), ...records].slice(0, maxShown);
    next = page.next;
    show({ records, caveat: page.caveat, ...(wait !== "0" && { skipping: false }) });
  }
}

/** Follows a source while `on`. When stopped it keeps its records, so that they can be read in peace. */
export function useTail(source: Source, on: boolean): Tail {
  const [tail, setTail] = useState<Tail>({});
  const latest = useRef(source);
  latest.current = source;
  useEffect(() => {
    if (!on) return;
    const controller = new AbortController();
    const { signal } = controller;
    const show = (change: Tail) => {
      if (!signal.aborted) setTail((old) => ({ ...old, error: undefined, ...change }));
    };
    const run = async () => {
      while (!signal.aborted) {
        try {
          await followUntilBehind(latest.current, signal, show);
          show({ skipping: true });
          await rest(pauseMs, signal);
        } catch (thrown) {
          show({ error: asError(thrown) });
          await rest(retryMs, signal);
        }
      }
    };
    void run();
    return () => controller.abort();
  }, [on]);
  return tail;
}
