// Routes live in the URL's fragment, so every view can be linked to and the server serves one page.
import { type Query, withQuery } from "./api";
import { Store } from "./store";

/** `#/section/name/tab?query` */
export interface Route {
  section: string;
  name?: string;
  tab?: string;
  query: URLSearchParams;
}

function parseRoute(hash: string): Route {
  const [path = "", query = ""] = hash.replace(/^#\/?/, "").split("?");
  try {
    const [section = "topics", name, tab] = path.split("/").filter(Boolean).map(decodeURIComponent);
    return { section, name, tab, query: new URLSearchParams(query) };
  } catch {
    return { section: path, query: new URLSearchParams() };
  }
}

export const currentRoute = new Store(parseRoute(location.hash));
addEventListener("hashchange", () => currentRoute.set(parseRoute(location.hash)));

export const href = (segments: string[], query?: Query) =>
  withQuery(`#/${segments.map(encodeURIComponent).join("/")}`, query);

export const recordsHref = (topic: string, query?: Query) => href(["topics", topic, "records"], query);

export function go(target: string): void {
  location.hash = target;
}
