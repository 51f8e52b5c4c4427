import { useEffect, useRef, useState } from "preact/hooks";

export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));

/** Waits ms, and then until the tab is visible, so a forgotten tab costs the server nothing. */
export async function rest(ms: number, signal: AbortSignal): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, ms));
  while (document.hidden && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, 500));
}

export interface Loaded<Data> {
  /** The last good answer. It stays on show beside the error of a later attempt. */
  data?: Data;
  error?: Error;
  reload: () => void;
}

/**
 * Loads data, again whenever `subject` changes, and every `everyMs` if given.
 * A change of `revision` loads it again too, but what is on show stays until the answer comes.
 * The pause starts after each answer, so requests never pile up on a slow server.
 */
export function useLoad<Data>(
  subject: string,
  load: (signal: AbortSignal) => Promise<Data>,
  everyMs = 0,
  revision?: unknown,
): Loaded<Data> {
  const [state, setState] = useState<{ subject: string; data?: Data; error?: Error }>({ subject });
  const [reloads, setReloads] = useState(0);
  const latestLoad = useRef(load);
  latestLoad.current = load;

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const run = async () => {
      do {
        try {
          const data = await latestLoad.current(signal);
          if (!signal.aborted) setState({ subject, data });
        } catch (thrown) {
          if (signal.aborted) return;
          setState((old) => ({
            subject,
            data: old.subject === subject ? old.data : undefined,
            error: asError(thrown),
          }));
        }
        await rest(everyMs, signal);
      } while (everyMs > 0 && !signal.aborted);
    };
    void run();
    return () => controller.abort();
  }, [subject, everyMs, revision, reloads]);

  return { ...(state.subject === subject && state), reload: () => setReloads((n) => n + 1) };
}

export interface Action<Result> {
  /** Handles a form's submit event or a click. It does nothing while an earlier run is under way. */
  run: (event: Event) => void;
  busy: boolean;
  result?: Result;
  error?: Error;
}

export function useAction<Result>(act: () => Promise<Result>): Action<Result> {
  const [state, setState] = useState<Omit<Action<Result>, "run">>({ busy: false });
  const running = useRef(false);
  const run = async (event: Event) => {
    event.preventDefault();
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      setState({ busy: false, result: await act() });
    } catch (thrown) {
      setState({ busy: false, error: asError(thrown) });
    } finally {
      running.current = false;
    }
  };
  return { ...state, run };
}

export interface Binding {
  value: string;
  onInput: (event: { currentTarget: { value: string } }) => void;
}

/** A form's values, and a function that gives the props which tie a control to one of them. */
export function useForm<Values extends Record<string, string>>(initial: Values) {
  const [values, setValues] = useState(initial);
  const bind = (name: keyof Values): Binding => ({
    value: values[name] ?? "",
    onInput: ({ currentTarget: { value } }) => setValues((old) => ({ ...old, [name]: value })),
  });
  return { values, setValues, bind };
}

/** Reads a value that lives outside Preact, again on each of the window's events of that name. */
export function useWindowValue<Value>(event: string, read: () => Value): Value {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = () => setValue(read());
    update();
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event, read]);
  return value;
}
