import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside Preact. It is replaced, never changed in place. */
export class Store<Value> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: Value) {}

  get value(): Value {
    return this.current;
  }

  set(next: Value): void {
    this.current = next;
    for (const listener of this.listeners) listener();
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

/** Reads a store, and draws the component again when it changes. */
export function useStore<Value>(store: Store<Value>): Value {
  const [, redraw] = useState(store.value);
  useLayoutEffect(() => {
    const update = () => redraw(store.value);
    update();
    return store.subscribe(update);
  }, [store]);
  return store.value;
}

/** The tab's sessionStorage. Where that is blocked, nothing outlasts the page. */
export const tabStorage = {
  read(key: string): string {
    try {
      return sessionStorage.getItem(key) ?? "";
    } catch {
      return "";
    }
  },
  /** The empty string removes the key. */
  write(key: string, text: string): void {
    try {
      sessionStorage.removeItem(key);
      if (text) sessionStorage.setItem(key, text);
    } catch {
      // Blocked, or full.
    }
  },
};
