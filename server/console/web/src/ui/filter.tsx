import type { ComponentChildren } from "preact";
import { plural } from "../format";
import type { Listing } from "../listing";
import { useViewState } from "../view";
import { Card } from "./layout";
import { usePageNumber } from "./table";

const useFilter = () => useViewState("filter", "");

function FilterBox({ noun }: { noun: string }) {
  const [filter, setFilter] = useFilter();
  const [, setPage] = usePageNumber();
  const change = (text: string) => {
    setFilter(text);
    setPage(0);
  };
  return (
    <input
      type="search"
      class="filter"
      aria-label={`Filter ${noun}s`}
      placeholder={`Filter ${noun}s`}
      value={filter}
      onInput={(event) => change(event.currentTarget.value)}
    />
  );
}

interface MatchesProps<Item> {
  noun: string;
  listing: Listing<Item>;
  children: (matches: Item[]) => ComponentChildren;
}

function Matches<Item extends { name: string }>({ noun, listing, children }: MatchesProps<Item>) {
  const [filter] = useFilter();
  const wanted = filter.trim().toLowerCase();
  const matches = listing.items.filter((item) => item.name.toLowerCase().includes(wanted));
  if (matches.length > 0) return children(matches);
  return (
    <p class="card-body muted">
      No {noun}’s name contains “{filter}”.
    </p>
  );
}

/** A card with a box that narrows a listing by name. */
export function Filtered<Item extends { name: string }>({
  title,
  note,
  ...matches
}: MatchesProps<Item> & { title: string; note?: ComponentChildren }) {
  const { noun, listing } = matches;
  const notes = (note || listing.limited || listing.truncated) && (
    <>
      {listing.limited && `Only the ${noun}s that this token may see. `}
      {listing.truncated &&
        `Only the first ${plural(listing.items.length, noun)} are read. The command line lists them all. `}
      {note}
    </>
  );
  return (
    <Card title={title} note={notes} actions={<FilterBox noun={noun} />}>
      <Matches {...matches} />
    </Card>
  );
}
