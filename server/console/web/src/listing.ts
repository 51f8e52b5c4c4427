import { ApiError, call, send } from "./api";
import { session } from "./session";
import type { GroupList, HookList, QueueList, TopicList, TransactionList } from "./types";

const maxListPages = 20;

export interface Listing<Item> {
  items: Item[];
  /** There are more than the console reads. */
  truncated: boolean;
  /** The token is not an admin's, so there may be others that it cannot see. */
  limited: boolean;
}

let known = { token: "", limited: false };

/** A token cannot read its own grants, but only an admin's may list tokens. Grants never change, so it asks once. */
async function isLimited(signal: AbortSignal): Promise<boolean> {
  const { token } = session.value;
  if (known.token === token) return known.limited;
  try {
    await send("tokens", { signal });
    known = { token, limited: false };
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "forbidden")) throw error;
    known = { token, limited: true };
  }
  return known.limited;
}

async function list<Page extends { has_more: boolean }, Item extends { name: string }>(
  path: string,
  itemsOf: (page: Page) => Item[],
  signal: AbortSignal,
): Promise<Listing<Item>> {
  const items: Item[] = [];
  let truncated = true;
  for (let pages = 0; truncated && pages < maxListPages; pages++) {
    const page = await call<Page>(path, { query: { after: items.at(-1)?.name }, signal });
    items.push(...itemsOf(page));
    truncated = page.has_more;
  }
  return { items, truncated, limited: await isLimited(signal) };
}

export const listTopics = (signal: AbortSignal) => list("topics", (page: TopicList) => page.topics, signal);
export const listGroups = (signal: AbortSignal) => list("groups", (page: GroupList) => page.groups, signal);
export const listQueues = (signal: AbortSignal) => list("queues", (page: QueueList) => page.queues, signal);
export const listHooks = (signal: AbortSignal) => list("hooks", (page: HookList) => page.hooks, signal);

const namedByID = (page: TransactionList) => page.transactions.map((open) => ({ ...open, name: open.id }));
export const listTransactions = (signal: AbortSignal) => list("transactions", namedByID, signal);
