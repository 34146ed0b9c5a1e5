import { Ban } from "lucide-react";
import { type ReactNode, useId, useRef } from "react";
import { post } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Problems } from "../parts/States.tsx";

/** Asks first, as a cancel cannot be taken back. */
export function Cancel({ run, step }: { run: string; step?: string }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { busy, error, perform } = useAction();
  const cancel = async (): Promise<void> => {
    await post(`runs/${run}/cancel`, { step });
    dialog.current?.close();
  };
  return (
    <>
      <button type="button" className="button" onClick={() => dialog.current?.showModal()}>
        <Ban aria-hidden /> Cancel {step ? "step" : "run"}
      </button>
      <dialog ref={dialog} className="card" aria-labelledby={heading}>
        <div className="stack">
          <h2 id={heading}>Cancel {step ?? "this run"}?</h2>
          <p className="muted">
            {step ? "The steps that need it are canceled too." : "Nothing new is sent."} Calls in flight are asked to
            stop. What has happened is not undone.
          </p>
          <Problems problems={error?.problems} alert />
          <div className="actions end">
            <button type="button" className="button" onClick={() => dialog.current?.close()}>
              Keep it
            </button>
            <button
              type="button"
              className="button danger tone-bad"
              aria-disabled={busy}
              onClick={() => perform(cancel)}
            >
              Yes, cancel
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
