import type { ComponentChildren } from "preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { Listing } from "../api";
import { plural } from "../format";
import { Card } from "./layout";

interface FilteredProps<Item> {
  title: string;
  noun: string;
  note?: ComponentChildren;
  listing: Listing<Item>;
  children: (matches: Item[]) => ComponentChildren;
}

/** A card with a box that narrows a listing by name. Its content starts afresh with each new filter. */
export function Filtered<Item extends { name: string }>({ title, noun, note, listing, children }: FilteredProps<Item>) {
  const [filter, setFilter] = useState("");
  const wanted = filter.trim().toLowerCase();
  const matches = listing.items.filter((item) => item.name.toLowerCase().includes(wanted));
  const box = (
    <input
      type="search"
      class="filter"
      aria-label={`Filter ${noun}s`}
      placeholder={`Filter ${noun}s`}
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  const cut = `Only the first ${plural(listing.items.length, noun)} are read. The command line lists them all.`;
  return (
    <Card title={title} note={listing.truncated ? cut : note} actions={box}>
      {matches.length > 0 ? (
        <Fragment key={wanted}>{children(matches)}</Fragment>
      ) : (
        <p class="card-body muted">
          No {noun}’s name contains “{filter}”.
        </p>
      )}
    </Card>
  );
}
