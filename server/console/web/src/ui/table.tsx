import type { ComponentChildren } from "preact";
import { count } from "../format";
import { useViewState } from "../view";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "number" aligns right, "bar" takes spare width ("bar wide" more), and "extra" moves to a second line on a narrow screen. */
  class?: string;
  /** Lets the user sort by this column, largest first. */
  rank?: (row: Row) => number;
}

export const usePageNumber = () => useViewState("page", 0);

/** The part of a list that is on show, and the control that moves it. */
export function usePage<Row>(rows: Row[], size: number) {
  const [wanted, setPage] = usePageNumber();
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
      <button
        type="button"
        class="small"
        aria-disabled={page === last}
        onClick={() => setPage(Math.min(last, page + 1))}
      >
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
  /** The title of the column to sort by until the user chooses. */
  sort?: string;
}

/** Draws one page of rows, so its cost does not grow with their number. It keeps its sort and page in its card's scope. */
export function Table<Row>({ rows, columns, id, pageSize = 50, sort = "" }: TableProps<Row>) {
  const [sortBy, setSortBy] = useViewState("sort", sort);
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
                  <td key={column.title} class={column.class} data-title={column.title}>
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
