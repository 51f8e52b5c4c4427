// The console's sections, in the order of the menu. A new one needs an entry here, and a link in reference/page.tmpl.
import type { ComponentChildren } from "preact";
import { ClusterPage } from "./cluster/page";
import { GroupsPage } from "./groups/list";
import { GroupPage } from "./groups/page";
import { HooksPage } from "./hooks/page";
import { QueuesPage } from "./queues/list";
import { QueuePage } from "./queues/page";
import { href, type Route } from "./route";
import { TokensPage } from "./tokens/page";
import { NewTopicPage } from "./topics/create";
import { TopicsPage } from "./topics/list";
import { TopicPage } from "./topics/page";
import { TransactionsPage } from "./transactions/page";
import { Heading } from "./ui/layout";

interface Section {
  /** The first segment of its routes. */
  path: string;
  /** Its name in the menu, if it is there. */
  label?: string;
  page: (route: Route) => ComponentChildren;
}

const sections: Section[] = [
  {
    path: "topics",
    label: "Topics",
    page: ({ name, tab, query }) => (name ? <TopicPage name={name} tab={tab} query={query} /> : <TopicsPage />),
  },
  { path: "new-topic", page: () => <NewTopicPage /> },
  { path: "groups", label: "Groups", page: ({ name }) => (name ? <GroupPage name={name} /> : <GroupsPage />) },
  {
    path: "queues",
    label: "Queues",
    page: ({ name, query }) => (name ? <QueuePage name={name} query={query} /> : <QueuesPage />),
  },
  { path: "hooks", label: "Hooks", page: () => <HooksPage /> },
  { path: "transactions", label: "Transactions", page: () => <TransactionsPage /> },
  { path: "cluster", label: "Cluster", page: () => <ClusterPage /> },
  { path: "tokens", label: "Tokens", page: () => <TokensPage /> },
];

export const menu: Record<string, string> = Object.fromEntries([
  ...sections.flatMap(({ path, label }) => (label ? [[label, href([path])]] : [])),
  ["API", "docs"],
]);

export function Page({ route }: { route: Route }) {
  const section = sections.find(({ path }) => path === route.section);
  if (!section) return <Heading title="No such page" parent={{ label: "Topics", href: href(["topics"]) }} />;
  return section.page(route);
}
