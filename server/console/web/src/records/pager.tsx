import type { Query } from "../api";
import { clip } from "../format";
import { Notice } from "../ui/feedback";
import type { RecordPage } from "./page";

export function LeftOut({ partitions }: { partitions: number[] }) {
  if (partitions.length === 0) return null;
  return (
    <Notice tone="hot" title="Not every partition is shown">
      These have no leader: {clip(partitions.join(", "), 200)}.
    </Notice>
  );
}

/** Stays in its place when there is no such page, so that the keyboard does too. */
function PageLink({ label, href }: { label: string; href?: string }) {
  return (
    <a class="button small" href={href ?? location.hash} aria-disabled={href === undefined}>
      {label}
    </a>
  );
}

interface PagerProps {
  page: RecordPage;
  newestFirst: boolean;
  /** The address of the page at a cut, which `cutOf` reads back. */
  hrefOf: (cut: Query) => string;
  class: string;
}

export function Pager({ page: { older, newer }, newestFirst, hrefOf, class: kind }: PagerProps) {
  if (!older && !newer) return null;
  const links = [
    <PageLink key="older" label="Older" href={older && hrefOf({ before: older })} />,
    <PageLink key="newer" label="Newer" href={newer && hrefOf({ after: newer })} />,
  ];
  return <div class={kind}>{newestFirst ? links.reverse() : links}</div>;
}
