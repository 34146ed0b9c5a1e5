import { ArrowUp } from "lucide-react";
import { type ReactNode, type Ref, useImperativeHandle, useRef } from "react";
import { flushSync } from "react-dom";
import type { Run } from "../../../src/journal/run.ts";
import { useDraft } from "../draft.ts";
import { useStart } from "../hooks.ts";
import { Problems } from "./States.tsx";

export interface ComposerHandle {
  /** Puts a phrase in the field and selects its first slot, so that typing fills it. */
  suggest(phrase: string): void;
}

interface ComposerProps {
  label: string;
  placeholder: string;
  session: string;
  /** Names its draft. */
  draft: string;
  autoFocus?: boolean;
  ref?: Ref<ComposerHandle>;
  onStarted(run: Run): void;
}

export function Composer({ label, placeholder, session, draft, autoFocus, ref, onStarted }: ComposerProps): ReactNode {
  const [text, setText] = useDraft(`request ${draft}`);
  const [dryRun, setDryRun] = useDraft(`request ${draft} dry`);
  const field = useRef<HTMLTextAreaElement>(null);
  const { start, busy, error } = useStart((run) => {
    setText("");
    setDryRun("");
    onStarted(run);
  });
  useImperativeHandle(ref, () => ({
    suggest(phrase) {
      const slot = /\{\w+\}/.exec(phrase);
      flushSync(() => setText(phrase));
      field.current?.focus();
      if (slot) field.current?.setSelectionRange(slot.index, slot.index + slot[0].length);
    },
  }));
  return (
    <>
      <form
        className="card composer"
        onSubmit={(event) => {
          event.preventDefault();
          if (text.trim()) start({ request: text.trim(), session, ...(dryRun && { dryRun: true }) });
        }}
      >
        <textarea
          ref={field}
          rows={2}
          required
          // biome-ignore lint/a11y/noAutofocus: it is what the first page is for.
          autoFocus={autoFocus}
          aria-label={label}
          placeholder={placeholder}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <div className="actions spread">
          <label className="check">
            <input
              type="checkbox"
              checked={dryRun !== ""}
              onChange={({ target }) => setDryRun(target.checked ? "on" : "")}
            />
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
