import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Scope } from "../view";

interface HeadingProps {
  title: string;
  parent?: { label: string; href: string };
  badges?: ComponentChildren;
  children?: ComponentChildren;
}

/** A page's heading, with its actions as children. It also names the browser's tab. */
export function Heading({ title, parent, badges, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Brock`;
  }, [title]);
  return (
    <header class="heading">
      <div class="heading-title">
        {parent && (
          <a class="crumb" href={parent.href}>
            {parent.label}
          </a>
        )}
        <h1>{title}</h1>
        {badges}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

interface CardProps {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children }: CardProps) {
  return (
    <Scope name={title}>
      <section class="card" aria-label={title}>
        <header class="card-head">
          <div>
            <h2>{title}</h2>
            {note && <p class="muted">{note}</p>}
          </div>
          {actions}
        </header>
        {children}
      </section>
    </Scope>
  );
}

export function Stats({ items }: { items: Record<string, string> }) {
  return (
    <dl class="stats">
      {Object.entries(items).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export type Tone = "plain" | "good" | "hot" | "bad";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A bar beside its figure. The bar repeats the figure, so screen readers skip it. */
export function Meter({ value, of, hot, label }: { value: number; of: number; hot?: boolean; label: string }) {
  return (
    <div class="meter">
      <span class="meter-label">{label}</span>
      <span class="meter-track" aria-hidden="true">
        {value > 0 && (
          <span class={hot ? "meter-fill hot" : "meter-fill"} style={{ width: `${(100 * value) / of}%` }} />
        )}
      </span>
    </div>
  );
}

export function Links({ label, links, current }: { label: string; links: Record<string, string>; current: string }) {
  return (
    <nav class="links" aria-label={label}>
      {Object.entries(links).map(([text, target]) => (
        <a key={text} href={target} aria-current={text.toLowerCase() === current ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}
