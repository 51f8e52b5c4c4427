import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "number" aligns right, "bar" takes spare width ("bar wide" more), and "extra" is left out on a narrow screen. */
  class?: string;
  /** Lets the user sort by this column, largest first. */
  rank?: (row: Row) => number;
}

/** The part of a list that is on show, and the control that moves it. */
export function usePage<Row>(rows: Row[], size: number) {
  const [wanted, setPage] = useState(0);
  const last = Math.max(0, Math.ceil(rows.length / size) - 1);
  const page = Math.min(wanted, last);
  const shown = rows.slice(page * size, (page + 1) * size);
  const pager = last > 0 && (
    <div class="pager">
      <span class="muted" aria-live="polite">
        {count(page * size + 1)}–{count(page * size + shown.length)} of {count(rows.length)}
      </span>
      <button type="button" class="small" aria-disabled={page === 0} onClick={() => setPage(Math.max(0, page - 1))}>
        Previous
      </button>
      <button type="button" class="small" aria-disabled={page === last} onClick={() => setPage(page + 1)}>
        Next
      </button>
    </div>
  );
  return { shown, pager, rewind: () => setPage(0) };
}

interface TableProps<Row> {
  rows: Row[];
  columns: Column<Row>[];
  id: (row: Row) => string | number;
  pageSize?: number;
}

/** Draws one page of rows, so its cost does not grow with their number. */
export function Table<Row>({ rows, columns, id, pageSize = 50 }: TableProps<Row>) {
  const [sortBy, setSortBy] = useState("");
  const rank = columns.find((column) => column.title === sortBy)?.rank;
  const { shown, pager, rewind } = usePage(rank ? rows.toSorted((a, b) => rank(b) - rank(a)) : rows, pageSize);
  const toggle = (title: string) => {
    setSortBy(title === sortBy ? "" : title);
    rewind();
  };
  return (
    <>
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {columns.map(({ title, rank, class: kind }) => (
                <th key={title} scope="col" class={kind} aria-sort={title === sortBy ? "descending" : undefined}>
                  {rank ? (
                    <button type="button" class="bare" title="Sort, largest first" onClick={() => toggle(title)}>
                      {title}
                    </button>
                  ) : (
                    <span>{title}</span>
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={id(row)}>
                {columns.map((column) => (
                  <td key={column.title} class={column.class}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
    </>
  );
}
