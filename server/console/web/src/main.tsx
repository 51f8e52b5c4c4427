import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ignoreDoubleSubmits } from "./clicks";
import { keepFocusWithin } from "./focus";
import { menu, Page } from "./pages";
import { currentRoute, href } from "./route";
import { session, signOut } from "./session";
import { SignIn } from "./sign-in";
import { useStore } from "./store";
import { OutageBanner } from "./ui/feedback";
import { Links } from "./ui/layout";
import { Scope } from "./view";

function App() {
  const route = useStore(currentRoute);
  const { token, refused } = useStore(session);
  const main = useRef<HTMLElement>(null);

  // As after a page load, the keyboard and a screen reader go on from the top of the new page.
  const place = `${route.section}/${route.name ?? ""}`;
  const shownPlace = useRef(place);
  useEffect(() => {
    if (shownPlace.current === place) return;
    shownPlace.current = place;
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <a class="brand" href={href(["topics"])}>
          <img src="console/icon.svg" alt="" width="26" height="26" />
          <span>Brock</span>
        </a>
        <Links label="Sections" links={menu} current={route.section} />
        {token && !refused && (
          <button type="button" class="small" onClick={() => signOut()}>
            Sign out
          </button>
        )}
      </header>
      <main class="page" ref={main} tabIndex={-1}>
        <OutageBanner />
        {refused ? (
          <SignIn rejected={token !== ""} />
        ) : (
          <Scope key={`${place} ${token}`} name={place}>
            <Page route={route} />
          </Scope>
        )}
      </main>
    </>
  );
}

const root = document.getElementById("app") ?? document.body;
render(<App />, root);
keepFocusWithin(root);
ignoreDoubleSubmits(root);
