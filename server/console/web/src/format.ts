const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const abbreviated = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (n: number) => whole.format(n);
export const short = (n: number) => abbreviated.format(n);
export const rate = (perSecond: number) => `${(perSecond < 10 ? tenths : whole).format(perSecond)}/s`;
export const percent = (share: number) => (share > 0 && share < 0.001 ? "<0.1%" : `${tenths.format(share * 100)}%`);
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${tenths.format(n / 1024 ** power)} ${units[power]}`;
}

export function age(seconds: number): string {
  if (seconds < 60) return `${whole.format(Math.max(seconds, 0))} s`;
  if (seconds < 3600) return `${tenths.format(seconds / 60)} min`;
  if (seconds < 86_400) return `${tenths.format(seconds / 3600)} h`;
  return `${tenths.format(seconds / 86_400)} d`;
}

export const utc = (time: string) => time.replace("T", " ").replace("Z", "");

export const clip = (text: string, length: number) => (text.length > length ? `${text.slice(0, length)}…` : text);

export const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
export const largest = (numbers: number[]) => numbers.reduce((a, b) => Math.max(a, b), 0);

/** Such as “orders: 0, 1; refunds: 2”. */
export function describePartitions(all: { topic: string; partition: number }[]): string {
  const topics = [...new Set(all.map(({ topic }) => topic))];
  const partitionsOf = (name: string) => all.filter(({ topic }) => topic === name).map(({ partition }) => partition);
  return topics.map((name) => `${name}: ${partitionsOf(name).join(", ")}`).join("; ");
}
