// Things that the user does: each runs once for a click, and is never repeated by the console.
import { useRef, useState } from "preact/hooks";
import { asError } from "./api";

export interface Action<Result> {
  /** Handles a form's submit event or a click. It does nothing while an earlier run is under way. */
  run: (event: Event) => void;
  /** Forgets the result or the error. */
  clear: () => void;
  busy: boolean;
  result?: Result;
  error?: Error;
}

export function useAction<Result>(act: () => Promise<Result>): Action<Result> {
  const [state, setState] = useState<Pick<Action<Result>, "busy" | "result" | "error">>({ busy: false });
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
  return { ...state, run, clear: () => setState({ busy: running.current }) };
}
