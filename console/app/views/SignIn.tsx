import { type ReactNode, useEffect, useState } from "react";
import { call, read } from "../api.ts";
import { useAction, useTitle } from "../hooks.ts";
import icon from "../icon.svg";
import { Connection, Problems } from "../parts/States.tsx";
import { session } from "../session.ts";
import { goToProvider, signInWith } from "../sign-in.ts";
import { useSignal } from "../signal.ts";

export function SignIn(): ReactNode {
  const { busy, error, perform } = useAction();
  const { notice } = useSignal(session);
  const [hasProvider, setHasProvider] = useState(false);
  useTitle("Sign in");
  useEffect(() => {
    // If this fails, so does signing in with a token, which says why.
    call("auth/methods")
      .then((response) => read<{ oidc: boolean }>(response))
      .then(({ oidc }) => setHasProvider(oidc))
      .catch(() => {});
  }, []);

  return (
    <main className="centred">
      <form
        className="card sign-in stack loose"
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          perform(() => signInWith(String(form.get("token")).trim(), form.has("keep")));
        }}
      >
        <img src={icon} alt="" width={40} height={40} />
        <h1>Sign in to hostproof</h1>
        {!error && <Problems problems={notice && [notice]} tone="wait" alert />}
        {hasProvider && (
          <button type="button" className="button primary" onClick={goToProvider}>
            Sign in with your organisation
          </button>
        )}
        <p className="muted">
          {hasProvider ? "Or use" : "Use"} your own token, or the one that <code>hostproof serve</code> printed.
        </p>
        <label className="field">
          <span>Token</span>
          {/* biome-ignore lint/a11y/noAutofocus: it is all that the page is for. */}
          <input name="token" type="password" autoComplete="current-password" required autoFocus />
        </label>
        <label className="check">
          <input name="keep" type="checkbox" /> Stay signed in on this browser
        </label>
        <Problems problems={error?.problems} alert />
        <button type="submit" className={`button${hasProvider ? "" : " primary"}`} aria-disabled={busy}>
          Sign in
        </button>
      </form>
      <Connection />
    </main>
  );
}
