import type { ReactNode } from "react";
import { ApiError, request, token } from "../api.ts";
import { useAction, useTitle } from "../hooks.ts";
import icon from "../icon.svg";
import { Problems } from "../parts/States.tsx";

const wrongToken = new ApiError(401, [
  { code: "UNAUTHORIZED", cause: "This token is not known here.", remedy: "Check it, and try again." },
]);

export function SignIn({ onSignIn }: { onSignIn(): void }): ReactNode {
  const { busy, error, perform } = useAction();
  useTitle("Sign in");

  async function signIn(form: FormData): Promise<void> {
    const given = String(form.get("token")).trim();
    if (/[^\x20-\xff]/.test(given)) throw wrongToken; // No header can carry it.
    await request("me", { headers: { Authorization: `Bearer ${given}` } }).catch((error: ApiError) => {
      throw error.status === 401 ? wrongToken : error;
    });
    token.set(given, form.has("keep"));
    onSignIn();
  }

  return (
    <main className="centred">
      <form
        className="card sign-in stack loose"
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          perform(() => signIn(form));
        }}
      >
        <img src={icon} alt="" width={40} height={40} />
        <div>
          <h1>Sign in to hostproof</h1>
          <p className="muted">
            Use your own token, or the one that <code>hostproof serve</code> printed.
          </p>
        </div>
        <label className="field">
          <span>Token</span>
          {/* biome-ignore lint/a11y/noAutofocus: it is all that the page is for. */}
          <input name="token" type="password" autoComplete="current-password" required autoFocus />
        </label>
        <label className="check">
          <input name="keep" type="checkbox" /> Stay signed in on this browser
        </label>
        <Problems problems={error?.problems} alert />
        <button type="submit" className="button primary" aria-disabled={busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
