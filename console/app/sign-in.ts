// The ways in and out: a token, the link that `serve` prints, and the organisation's own sign-in.
import { ApiError, asApiError, call, randomId, read, request } from "./api.ts";
import { beginSession, endSession, session } from "./session.ts";

const refusal = (cause: string, remedy: string): ApiError =>
  new ApiError(401, [{ code: "UNAUTHORIZED", cause, remedy }]);

/** The token replaces this tab's only once the server has taken it. */
export async function signInWith(token: string, keep = false, unknown?: ApiError): Promise<void> {
  const wrong = unknown ?? refusal("This token is not known here.", "Check it, and try again.");
  if (/[^\x20-\xff]/.test(token)) throw wrong; // No header can carry it.
  await call("api/me", { headers: { Authorization: `Bearer ${token}` } }).catch((error: ApiError) => {
    throw error.status === 401 ? wrong : error;
  });
  beginSession(token, keep);
}

const pendingKey = "hostproof.sign-in";

/** The provider sends the browser back without the page's address, so that is kept here. */
export function goToProvider(): void {
  const state = randomId();
  sessionStorage.setItem(pendingKey, JSON.stringify({ state, hash: location.hash }));
  location.assign(`auth/login?state=${state}`);
}

async function backFromProvider(reply: URLSearchParams): Promise<void> {
  const pending = JSON.parse(sessionStorage.getItem(pendingKey) ?? "{}") as { state?: string; hash?: string };
  sessionStorage.removeItem(pendingKey);
  location.replace(pending.hash || "#/");
  // Anyone can write such a link. It counts only as the end of a sign-in that this tab began.
  const error = reply.get("signin-error");
  if (pending.state === undefined || (error === null && reply.get("state") !== pending.state))
    throw refusal("This sign-in was not started in this tab.", "Sign in again.");
  if (error !== null) throw refusal(error, "Sign in again, or ask whoever runs this host.");
  const body = JSON.stringify({ code: reply.get("signin") });
  const init = { method: "POST", body, headers: { "Content-Type": "application/json" } };
  beginSession((await read<{ token: string }>(await call("auth/token", init))).token);
}

async function fromLink(text: string): Promise<void> {
  location.replace("#/");
  const old = refusal(
    "The token in this link is not known here, so it signed nobody in.",
    "Each start of hostproof serve makes a new one, unless HOSTPROOF_TOKEN is set. Open the link that it printed last.",
  );
  // Not URLSearchParams, to which "+" is a space.
  const token = text.replace(/(%[\da-f]{2})+/gi, (escaped) => new URLSearchParams(`t=${escaped}`).get("t") ?? "");
  await signInWith(token, false, old);
}

/** Signs in with what the address holds, which must not stay in the address bar. Nothing if it holds no such thing. */
export function signInFromAddress(): Promise<void> | undefined {
  const text = location.hash.slice(1);
  if (!/^(token|signin|signin-error)=/.test(text)) return undefined;
  const signingIn = text.startsWith("token=") ? fromLink(text.slice(6)) : backFromProvider(new URLSearchParams(text));
  return signingIn.catch((error) => session.set({ ...session.value, notice: asApiError(error).problems[0] }));
}

/** `atProvider`: the session is the server's, and the provider has one too. */
export async function signOut(atProvider: boolean): Promise<void> {
  try {
    const reply = atProvider ? await read<{ url?: string }>(await request("../auth/logout", { method: "POST" })) : {};
    endSession();
    if (reply.url) location.assign(reply.url);
  } catch {
    const cause = "This tab is signed out, but the server could not be told.";
    endSession({ code: "UNREACHABLE", cause, remedy: "Sign out at your organisation's own page too." });
  }
}
