import { age, count, largest, short } from "../format";

export interface LagSample {
  atMs: number;
  lag: number;
}

const windowMs = 15 * 60_000;
const minSpanMs = 30_000;
const maxGapMs = 10_000;
const maxGroups = 20;

// The server keeps no history of lag, so the tab does, for the groups most recently looked at.
const histories = new Map<string, LagSample[]>();

/** Adds a sample to a group's history, and returns the history. */
export function recordLag(group: string, lag: number): LagSample[] {
  const atMs = Date.now();
  const history = [...(histories.get(group) ?? []).filter((sample) => sample.atMs > atMs - windowMs), { atMs, lag }];
  histories.delete(group);
  histories.set(group, history);
  for (const name of [...histories.keys()].slice(0, -maxGroups)) histories.delete(name);
  return history;
}

/** The next of 2, 4, 6, 8, 10, 20, 40… so that the middle line is a whole number too. */
function ceiling(n: number): number {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return Math.max(step, Math.ceil(n / step) * step);
}

/** Splits a history where nobody was looking, since a line across the gap would be a guess. */
function runs(history: LagSample[]): LagSample[][] {
  const found: LagSample[][] = [];
  history.forEach((sample, i) => {
    if (sample.atMs - (history[i - 1]?.atMs ?? 0) > maxGapMs) found.push([]);
    found.at(-1)?.push(sample);
  });
  return found;
}

export function LagChart({ history }: { history: LagSample[] }) {
  const [first] = history;
  const last = history.at(-1);
  if (!first || !last) return null;
  const spanMs = Math.max(minSpanMs, last.atMs - first.atMs);
  const top = ceiling(largest(history.map((sample) => sample.lag)));
  const x = (sample?: LagSample) => 100 - (100 * (last.atMs - (sample ?? last).atMs)) / spanMs;
  const point = (sample: LagSample) => `${x(sample)},${100 - (100 * sample.lag) / top}`;
  const summary = `Lag went from ${count(first.lag)} to ${count(last.lag)} in ${age((last.atMs - first.atMs) / 1000)}.`;
  return (
    <div class="chart">
      <div class="chart-y" aria-hidden="true">
        <span>{short(top)}</span>
        <span>{short(top / 2)}</span>
        <span>0</span>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={summary}>
        <path class="chart-grid" d="M0,0H100M0,50H100M0,100H100" />
        {runs(history).map((run) => (
          <g key={run[0]?.atMs}>
            <path class="chart-area" d={`M${x(run[0])},100 ${run.map(point).join(" ")} ${x(run.at(-1))},100Z`} />
            <path class="chart-line" d={`M${run.map(point).join(" ")}h0`} />
          </g>
        ))}
        <path class="chart-line chart-now" d={`M${point(last)}h0`} />
      </svg>
      <div class="chart-x" aria-hidden="true">
        <span>{age(spanMs / 1000)} ago</span>
        <span>now</span>
      </div>
    </div>
  );
}
