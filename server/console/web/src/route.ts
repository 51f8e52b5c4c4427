// Routes live in the URL's fragment, so every view can be linked to and the server serves one page.
import { type Query, withQuery } from "./api";

export interface Route {
  segments: string[];
  query: URLSearchParams;
}

export function parseRoute(hash: string): Route {
  const [path = "", query = ""] = hash.replace(/^#\/?/, "").split("?");
  try {
    return { segments: path.split("/").filter(Boolean).map(decodeURIComponent), query: new URLSearchParams(query) };
  } catch {
    return { segments: [path], query: new URLSearchParams() };
  }
}

export const href = (segments: string[], query?: Query) =>
  withQuery(`#/${segments.map(encodeURIComponent).join("/")}`, query);

export const recordsHref = (topic: string, query?: Query) => href(["topics", topic, "records"], query);

export function go(target: string): void {
  location.hash = target;
}
