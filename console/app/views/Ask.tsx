import { BookOpen } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { Identity, PlaybookSummary } from "../../../src/server/api-types.ts";
import { randomId } from "../api.ts";
import { openRun, useResource, useTitle } from "../hooks.ts";
import { Composer, type ComposerHandle } from "../parts/Composer.tsx";

export function Ask({ me }: { me: Identity }): ReactNode {
  const playbooks = useResource<{ playbooks: PlaybookSummary[] }>("playbooks").data?.playbooks;
  const worded = playbooks?.filter(({ phrases }) => phrases.length > 0) ?? [];
  const composer = useRef<ComposerHandle>(null);
  const [session] = useState(randomId);
  useTitle("Ask");
  return (
    <div className="page ask">
      <div>
        <h1>What should be done?</h1>
        <p className="muted">Your request is planned, and the plan is checked, before anything is sent.</p>
      </div>
      <Composer
        ref={composer}
        draft="new"
        autoFocus
        onStarted={openRun}
        label="Request"
        placeholder="Ask in your own words"
        session={session}
      />
      {worded.length > 0 && (
        <section>
          <h2 className="eyebrow">Start from a playbook</h2>
          <div className="suggestions">
            {worded.slice(0, 8).map(({ name, description, phrases: [phrase = ""] }) => (
              <button key={name} type="button" className="card" onClick={() => composer.current?.suggest(phrase)}>
                <BookOpen aria-hidden />
                <strong>{phrase}</strong>
                <span className="muted">{description ?? name}</span>
              </button>
            ))}
          </div>
        </section>
      )}
      {!me.model && playbooks && (
        <p className="muted">
          This host has no model, so it understands only the phrases of its <a href="#/plans">playbooks</a>. For any
          other request, start it with <code>--model</code>.
        </p>
      )}
    </div>
  );
}
