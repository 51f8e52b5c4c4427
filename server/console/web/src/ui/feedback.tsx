import type { ComponentChildren } from "preact";
import { ApiError, isTransient } from "../api";
import { utc } from "../format";
import { type Loaded, outages } from "../load";
import { useStore } from "../store";
import { type Labels, reword } from "../wording";
import type { Tone } from "./layout";

export function Notice({ tone, title, children }: { tone: Tone; title: string; children?: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <strong>{title}</strong> <span>{children}</span>
    </div>
  );
}

interface FailureProps {
  error?: Error;
  labels?: Labels;
  children?: ComponentChildren;
}

export function Failure({ error, labels, children }: FailureProps) {
  if (!error) return null;
  const explained = error instanceof ApiError;
  return (
    <Notice tone="bad" title={explained ? error.title : "That did not work"}>
      {explained ? reword(error.message, labels) : error.message}
      {children}
    </Notice>
  );
}

/** The page's one banner, however many of its loads are failing. */
export function OutageBanner() {
  const all = useStore(outages);
  const oldestMs = Math.min(...all.map((outage) => outage.readAtMs ?? Number.POSITIVE_INFINITY));
  const readAt = Number.isFinite(oldestMs) && utc(new Date(oldestMs).toISOString()).slice(0, -4);
  return (
    <Failure error={all[0]?.error}>
      <small>This page keeps trying. {readAt && `What is dimmed is as of ${readAt} UTC.`}</small>
    </Failure>
  );
}

interface AwaitProps<Data> {
  loaded: Loaded<Data>;
  labels?: Labels;
  children: (data: Data) => ComponentChildren;
}

/** Shows loaded data, dimmed while it is stale. A refusal is shown in its place; an outage is left to the banner. */
export function Await<Data>({ loaded: { data, error, stale }, labels, children }: AwaitProps<Data>) {
  if (error && !isTransient(error)) return <Failure error={error} labels={labels} />;
  if (data === undefined) return <p class="loading">{error ? "Waiting for Brock…" : "Loading…"}</p>;
  return <div class={stale ? "stack stale" : "stack"}>{children(data)}</div>;
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Stands for an empty list that a limited token was given. */
export function NoneVisible({ noun, grant }: { noun: string; grant: string }) {
  return (
    <section class="card">
      <Empty title={`No ${noun}s that this token may see`}>
        <p>
          A token sees a {noun} only if it has a {grant} grant for that name. Either none is covered by its grants, or
          none exists yet. An admin can make another token under Tokens.
        </p>
      </Empty>
    </section>
  );
}
