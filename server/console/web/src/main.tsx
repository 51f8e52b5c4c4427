import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ClusterPage } from "./cluster/page";
import { GroupsPage } from "./groups/list";
import { GroupPage } from "./groups/page";
import { useWindowValue } from "./hooks";
import { href, parseRoute, type Route } from "./route";
import { currentSession, sessionChanged, setSession } from "./session";
import { SignIn } from "./sign-in";
import { TopicsPage } from "./topics/list";
import { TopicPage } from "./topics/page";
import { NewTopicPage } from "./topics/settings";
import { Heading, Links } from "./ui/layout";

const sections = { Topics: href(["topics"]), Groups: href(["groups"]), Cluster: href(["cluster"]), API: "docs" };

function Page({ route }: { route: Route }) {
  const [section = "topics", name, tab = "partitions"] = route.segments;
  if (section === "topics")
    return name ? <TopicPage key={name} name={name} tab={tab} query={route.query} /> : <TopicsPage />;
  if (section === "new-topic") return <NewTopicPage />;
  if (section === "groups") return name ? <GroupPage key={name} name={name} /> : <GroupsPage />;
  if (section === "cluster") return <ClusterPage />;
  return <Heading title="No such page" parent={{ label: "Topics", href: sections.Topics }} />;
}

const currentHash = () => location.hash;

function App() {
  const route = parseRoute(useWindowValue("hashchange", currentHash));
  const session = useWindowValue(sessionChanged, currentSession);
  const main = useRef<HTMLElement>(null);

  // As after a page load, the keyboard and a screen reader go on from the top of the new page.
  const place = route.segments.slice(0, 2).join("/");
  const shownPlace = useRef(place);
  useEffect(() => {
    if (shownPlace.current === place) return;
    shownPlace.current = place;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <a class="brand" href={sections.Topics}>
          <img src="console/icon.svg" alt="" width="26" height="26" />
          <span>Brock</span>
        </a>
        <Links label="Sections" links={sections} current={route.segments[0] ?? "topics"} />
        {session.token && !session.refused && (
          <button type="button" class="small" onClick={() => setSession({ token: "", refused: true })}>
            Sign out
          </button>
        )}
      </header>
      <main class="page" ref={main} tabIndex={-1}>
        {session.refused ? <SignIn rejected={session.token !== ""} /> : <Page route={route} />}
      </main>
    </>
  );
}

render(<App />, document.getElementById("app") ?? document.body);
