import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { ApiError, apiURL } from "../api";
import type { Loaded } from "../hooks";
import { currentSession } from "../session";
import type { Tone } from "./layout";

export function Notice({ tone, title, children }: { tone: Tone; title: string; children?: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <strong>{title}</strong> <span>{children}</span>
    </div>
  );
}

export function Failure({ error }: { error?: Error }) {
  if (!error) return null;
  return (
    <Notice tone="bad" title={error instanceof ApiError ? error.title : "That did not work"}>
      {error.message}
    </Notice>
  );
}

/** Shows loaded data; after a failure, the last good data with the error, unless the thing is gone. */
export function Await<Data>({
  loaded,
  children,
}: {
  loaded: Loaded<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { data, error } = loaded;
  const gone = error instanceof ApiError && error.code.endsWith("_not_found");
  return (
    <>
      <Failure error={error} />
      {data !== undefined && !gone && children(data)}
      {data === undefined && !error && <p class="loading">Loading…</p>}
    </>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Browsers offer the clipboard only over HTTPS and on localhost; elsewhere there is no button. */
export function CopyButton({ text, label }: { text: string; label: string }) {
  const [outcome, setOutcome] = useState("");
  if (!navigator.clipboard) return null;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("Not copied"),
    );
  return (
    <button type="button" class="small" onClick={copy} onBlur={() => setOutcome("")} aria-live="polite">
      {outcome || label}
    </button>
  );
}

/** A command for this server. It names the token's variable, never the token. */
export function Curl({ method, path, body }: { method?: string; path: string; body: string }) {
  const lines = [
    `curl ${method ? `-X ${method} ` : ""}'${apiURL(path).replaceAll("'", "%27")}'`,
    ...(currentSession().token ? ['-H "Authorization: Bearer $BROCK_TOKEN"'] : []),
    `-d '${body}'`,
  ];
  const command = lines.join(" \\\n  ");
  return (
    <div class="snippet">
      <pre>{command}</pre>
      <CopyButton text={command} label="Copy" />
    </div>
  );
}
