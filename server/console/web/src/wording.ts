/** What a form calls each of the API's fields. */
export type Labels = Record<string, string>;

const namesARoute = /\b(GET|PUT|POST|PATCH|DELETE) \/v1\//;
const quotedOrName = /"(?:[^"\\]|\\.)*"|[\w.[\]]*\w/g;

/** Rewords the server's advice to a program for someone at a form: with no routes, and with the fields' labels. */
export function reword(detail: string, labels: Labels = {}): string {
  const clauses = detail.split(/; |, and (?=see )/).filter((clause, i) => i === 0 || !namesARoute.test(clause));
  const text = clauses.join("; ").replace(quotedOrName, (word, at: number) => {
    const field = word.split(".").at(-1) ?? "";
    // Elsewhere in a sentence, a name such as "from" is an ordinary word.
    const isField = at === 0 || field.includes("_");
    return isField && Object.hasOwn(labels, field) ? `“${labels[field]}”` : word;
  });
  return text.replace(/^(there|this|the|a) /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}
