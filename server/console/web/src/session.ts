// The token lives in sessionStorage: it survives a reload, ends with the tab, and never enters a URL.

const storageKey = "brock-token";

export interface Session {
  token: string;
  /** The server answered 401 to this token, or to none. */
  refused: boolean;
}

function stored(): string {
  try {
    return sessionStorage.getItem(storageKey) ?? "";
  } catch {
    return "";
  }
}

let session: Session = { token: stored(), refused: false };

export const sessionChanged = "brock-session";

export const currentSession = (): Session => session;

export function setSession(next: Session): void {
  session = next;
  try {
    if (next.token && !next.refused) sessionStorage.setItem(storageKey, next.token);
    else sessionStorage.removeItem(storageKey);
  } catch {
    // With storage blocked, the token lasts until the next reload.
  }
  dispatchEvent(new Event(sessionChanged));
}
