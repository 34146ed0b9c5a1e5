import { type ReactNode, useEffect, useState } from "react";
import type { Identity } from "../../src/server/api-types.ts";
import { signedOut, token } from "./api.ts";
import { useResource } from "./hooks.ts";
import { Loaded } from "./parts/States.tsx";
import { Shell } from "./Shell.tsx";
import { SignIn } from "./views/SignIn.tsx";

/** The link that `serve` prints holds the token. It must not stay in the address bar. */
function takeToken(): string | null {
  const given = /^#token=([\w.~-]+)$/.exec(location.hash)?.[1];
  if (given) {
    token.set(given);
    location.replace("#/");
  }
  return token.get();
}

function SignedIn(): ReactNode {
  const me = useResource<Identity>("me");
  if (me.data) return <Shell me={me.data} />;
  return (
    <main className="centred">
      <h1 className="unseen">hostproof</h1>
      <Loaded resource={me}>{() => null}</Loaded>
    </main>
  );
}

export function App(): ReactNode {
  const [held, setHeld] = useState(takeToken);
  useEffect(() => {
    const changed = (): void => setHeld(takeToken());
    signedOut.addEventListener("change", changed);
    window.addEventListener("hashchange", changed);
    return () => {
      signedOut.removeEventListener("change", changed);
      window.removeEventListener("hashchange", changed);
    };
  }, []);
  return held ? <SignedIn key={held} /> : <SignIn onSignIn={() => setHeld(token.get())} />;
}
