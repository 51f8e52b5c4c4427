// The token lives in sessionStorage: it survives a reload, ends with the tab, and never enters a URL.
import { Store, tabStorage } from "./store";
import { forgetViews } from "./view";

const storageKey = "brock-token";

export interface Session {
  token: string;
  /** The server answered 401 to this token, or to none. */
  refused: boolean;
}

export const session = new Store<Session>({ token: tabStorage.read(storageKey), refused: false });

export function signIn(token: string): void {
  tabStorage.write(storageKey, token);
  session.set({ token, refused: false });
}

/** Leaves nothing of the user in the tab. `refusedToken` is the one that the server turned down, if it did. */
export function signOut(refusedToken = ""): void {
  tabStorage.write(storageKey, "");
  forgetViews();
  session.set({ token: refusedToken, refused: true });
}

// Back can bring a page out of the browser's cache with its memory whole, after a later page has signed out.
addEventListener("pageshow", () => {
  const token = tabStorage.read(storageKey);
  if (token !== session.value.token) session.set({ token, refused: token === "" });
});
