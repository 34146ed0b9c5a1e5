import { ArrowUp } from "lucide-react";
import { type ReactNode, type Ref, useState } from "react";
import { useStart } from "../hooks.ts";
import { Problems } from "./States.tsx";

interface ComposerProps {
  label: string;
  placeholder: string;
  session: string;
  ref?: Ref<HTMLTextAreaElement>;
}

export function Composer({ label, placeholder, session, ref }: ComposerProps): ReactNode {
  const { start, busy, error } = useStart();
  const [dryRun, setDryRun] = useState(false);
  return (
    <>
      <form
        className="card composer"
        onSubmit={(event) => {
          event.preventDefault();
          const request = String(new FormData(event.currentTarget).get("request")).trim();
          if (request) start({ request, session, ...(dryRun && { dryRun }) });
        }}
      >
        <textarea
          ref={ref}
          name="request"
          rows={2}
          required
          aria-label={label}
          placeholder={placeholder}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <div className="actions spread">
          <label className="check">
            <input type="checkbox" checked={dryRun} onChange={(event) => setDryRun(event.target.checked)} />
            Plan only, and send nothing
          </label>
          <button type="submit" className="button primary" aria-disabled={busy}>
            <ArrowUp aria-hidden /> {dryRun ? "Plan" : "Run"}
          </button>
        </div>
      </form>
      <Problems problems={error?.problems} alert />
    </>
  );
}
