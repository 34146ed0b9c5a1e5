import { type ReactNode, useEffect, useState } from "react";
import type { Identity } from "../../src/server/api-types.ts";
import { useResource } from "./hooks.ts";
import { Connection, Loaded, Loading } from "./parts/States.tsx";
import { Shell } from "./Shell.tsx";
import { session } from "./session.ts";
import { signInFromAddress } from "./sign-in.ts";
import { useSignal } from "./signal.ts";
import { SignIn } from "./views/SignIn.tsx";

function Starting({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="centred">
      <h1 className="unseen">hostproof</h1>
      {children}
      <Connection />
    </main>
  );
}

function SignedIn(): ReactNode {
  const me = useResource<Identity>("me");
  if (me.data) return <Shell me={me.data} />;
  return (
    <Starting>
      <Loaded resource={me}>{() => null}</Loaded>
    </Starting>
  );
}

const atStart = signInFromAddress();

export function App(): ReactNode {
  const { token } = useSignal(session);
  const [signingIn, setSigningIn] = useState(atStart);
  useEffect(() => void signingIn?.then(() => setSigningIn(undefined)), [signingIn]);
  useEffect(() => {
    const changed = (): void => {
      const begun = signInFromAddress();
      if (begun) setSigningIn(begun);
    };
    window.addEventListener("hashchange", changed);
    return () => window.removeEventListener("hashchange", changed);
  }, []);
  if (signingIn)
    return (
      <Starting>
        <Loading>Signing in</Loading>
      </Starting>
    );
  return token ? <SignedIn key={token} /> : <SignIn />;
}
