// The one place for a view's state. What says which data is meant, such as a seek, is in the URL. All else that the
// user sets (typed input, a filter, a sort, a page) is here, and so outlasts a change of tab, Back and a reload.
import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { Store, tabStorage, useStore } from "./store";

const storageKey = "brock-views";
const maxEntries = 200;

const stored = () => new Map<string, unknown>(JSON.parse(tabStorage.read(storageKey) || "[]"));

/** By scope and name, with the latest change last. */
const views = new Store(stored());

addEventListener("pagehide", () => tabStorage.write(storageKey, JSON.stringify([...views.value])));
addEventListener("pageshow", (event) => {
  if (event.persisted) views.set(stored());
});

export function forgetViews(): void {
  tabStorage.write(storageKey, "");
  views.set(new Map());
}

const ScopePath = createContext("");

/** Keeps the state of what is inside apart from that of other scopes. Each page and each card is one. */
export function Scope({ name, children }: { name: string; children: ComponentChildren }) {
  return <ScopePath.Provider value={`${useContext(ScopePath)}/${name}`}>{children}</ScopePath.Provider>;
}

/**
 * Like useState, for a value that JSON can hold, and never for a secret. Components that use one name in one scope
 * share the value. The setter's function form gets the latest value.
 */
export function useViewState<Value>(name: string, initial: Value) {
  const key = `${useContext(ScopePath)}#${name}`;
  const read = () => (views.value.get(key) as Value | undefined) ?? initial;
  const write = (next: Value | ((old: Value) => Value)) => {
    const value = next instanceof Function ? next(read()) : next;
    const others = [...views.value].filter(([other]) => other !== key).slice(1 - maxEntries);
    views.set(new Map([...others, [key, value]]));
  };
  useStore(views);
  return [read(), write] as const;
}

export interface Binding {
  value: string;
  onInput: (event: { currentTarget: { value: string } }) => void;
}

/**
 * A form's values, and `bind`, which gives the props that tie a control to one of them.
 * Only the user's edits are kept, so a field that they have not touched follows `defaults` as those change.
 */
export function useForm<Values extends Record<string, string>>(name: string, defaults: Values) {
  const [edits, setEdits] = useViewState<Partial<Values>>(name, {});
  const values: Values = { ...defaults, ...edits };
  const bind = (field: keyof Values): Binding => ({
    value: values[field] ?? "",
    onInput: ({ currentTarget: { value } }) => setEdits((old) => ({ ...old, [field]: value })),
  });
  return { values, edits, bind, discard: () => setEdits({}) };
}
