// The one way to read from the server. It tries again through an outage, and reports that to the page's one banner.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, asError, isTransient, serverNowMs } from "./api";
import { Store } from "./store";

const retryMs = 2000;
/** A node that is cut off says so within 5 s. One that is silent for longer may be frozen. */
const patienceMs = 8000;

export interface Outage {
  error: Error;
  /** When the data that is still on show was read. */
  readAtMs?: number;
}

/** One for each load that is failing now, and will be tried again. */
export const outages = new Store<Outage[]>([]);

/** Waits ms, and then until the tab is visible, so a forgotten tab costs the server nothing. */
async function rest(ms: number, signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, ms));
  while (document.hidden && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, 500));
}

export interface LoadOptions<Data> {
  /** Loads again this long after each answer, so requests never pile up on a slow server. */
  everyMs?: number;
  /** Loads again at once after an answer of which this holds. */
  again?: (data: Data) => boolean;
  /** A change loads again, and what is on show stays until the answer comes. */
  revision?: string;
  paused?: boolean;
}

export interface Loaded<Data> {
  /** The last good answer. It outlasts an outage, but not a refusal. */
  data?: Data;
  error?: Error;
  /** `data` is of an earlier revision, or the server has failed since. */
  stale: boolean;
  /** Loads again now. A caller that has just learnt the new data can pass it, to be shown meanwhile. */
  reload: (known?: Data) => void;
}

interface State<Data> {
  subject: string;
  revision?: string;
  data?: Data;
  readAtMs?: number;
  error?: Error;
}

function useOutageReport({ error, readAtMs }: State<unknown>, paused: boolean): void {
  useLayoutEffect(() => {
    if (!error || !isTransient(error) || paused) return;
    const outage = { error, readAtMs };
    outages.set([...outages.value, outage]);
    return () => outages.set(outages.value.filter((other) => other !== outage));
  }, [error, readAtMs, paused]);
}

/** Loads data, afresh whenever `subject` changes. `load` gets its own last answer for this subject, to go on from. */
export function useLoad<Data>(
  subject: string,
  load: (signal: AbortSignal, last?: Data) => Promise<Data>,
  { everyMs, again, revision, paused = false }: LoadOptions<Data> = {},
): Loaded<Data> {
  const [kept, setState] = useState<State<Data>>({ subject });
  const [reloads, setReloads] = useState(0);
  const state = kept.subject === subject ? kept : { subject };
  const latest = useRef({ load, again, state });
  latest.current = { load, again, state };
  useOutageReport(state, paused);

  useEffect(() => {
    if (paused) return;
    const controller = new AbortController();
    const { signal } = controller;
    const fail = (error: Error) => {
      if (signal.aborted) return;
      setState(isTransient(error) ? { ...latest.current.state, error } : { subject, revision, error });
    };
    /** Returns how long to wait before the next attempt, if there is to be one. */
    const attempt = async (): Promise<number | undefined> => {
      const silence = new ApiError("unreachable", "Brock is slow to answer", "It may be overloaded or frozen.", true);
      const watchdog = setTimeout(() => fail(latest.current.state.error ?? silence), patienceMs);
      try {
        const data = await latest.current.load(signal, latest.current.state.data);
        if (!signal.aborted) setState({ subject, revision, data, readAtMs: serverNowMs() });
        return latest.current.again?.(data) ? 0 : everyMs;
      } catch (thrown) {
        const error = asError(thrown);
        fail(error);
        return isTransient(error) ? retryMs : everyMs && Math.max(everyMs, retryMs);
      } finally {
        clearTimeout(watchdog);
      }
    };
    const run = async () => {
      while (!signal.aborted) {
        const waitMs = await attempt();
        if (waitMs === undefined) return;
        await rest(waitMs, signal);
      }
    };
    void run();
    return () => controller.abort();
  }, [subject, everyMs, revision, paused, reloads]);

  const reload = (known?: Data) => {
    if (known !== undefined) setState({ subject, revision, data: known, readAtMs: serverNowMs() });
    setReloads((n) => n + 1);
  };
  const { data, error } = state;
  return { data, error, stale: error !== undefined || state.revision !== revision, reload };
}
