// Whom this tab acts as. The token is read from storage once, so another tab's sign-in never changes it.
import type { Problem } from "../../src/common/problem.ts";
import { Signal } from "./signal.ts";

interface Session {
  token?: string;
  /** Why the last sign-in failed or ended. */
  notice?: Problem;
}

const key = "hostproof.token";

export const session = new Signal<Session>({
  token: sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? undefined,
});

// A reload keeps the tab's user too.
if (session.value.token) sessionStorage.setItem(key, session.value.token);

/** `keep`: new tabs start as this user too. */
export function beginSession(token: string, keep = false): void {
  if (session.value.token !== undefined && session.value.token !== token) sessionStorage.clear();
  sessionStorage.setItem(key, token);
  if (keep) localStorage.setItem(key, token);
  session.set({ token });
}

/** The user's drafts go with it. */
export function endSession(notice?: Problem): void {
  if (localStorage.getItem(key) === session.value.token) localStorage.removeItem(key);
  sessionStorage.clear();
  session.set({ notice });
}

// Signing out of a browser signs out its other tabs of the same user.
window.addEventListener("storage", (event) => {
  if (event.key === key && event.newValue === null && event.oldValue === session.value.token) endSession();
});
