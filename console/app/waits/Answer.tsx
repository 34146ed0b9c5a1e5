// The controls that answer one wait.
import { type ReactNode, useId } from "react";
import { isObject, type Json } from "../../../src/common/json.ts";
import { isDeclinable } from "../../../src/journal/questions.ts";
import type { Wait } from "../../../src/journal/run.ts";
import { runtimeLimits } from "../../../src/limits/run.ts";
import { useDraft } from "../draft.ts";
import { Decide } from "../parts/Decide.tsx";
import { Fields, fieldsOf, readFields } from "../parts/Fields.tsx";
import { type Asked, keyOf } from "./waits.ts";

export interface Choice {
  label: string;
  value: string;
  /** What follows from it, where the label alone does not say. */
  follows?: string;
  primary?: boolean;
}

const afterNotDone = {
  resend: "The call is sent again.",
  fallback: "The step's fallback is called in its place.",
  fail: "The step fails. Nothing is sent again.",
  unsure: "The call is sent again if its step has retries left.",
};

/** Those of a wait that needs nothing typed. No answer to a doubt is the safe one, so none stands out. */
function choicesOf({ kind, basis, earlier, skippable, items, signIn, trust, ifNotDone }: Wait): Choice[] | undefined {
  if (basis === "repeat") {
    const isSure = (items ?? [{ earlier }]).every((one) => one.earlier?.effect === "done");
    const follows = isSure
      ? "Nothing is sent. The run goes on with the earlier result."
      : "Nothing is sent. It is taken as done, although nobody knows.";
    const skip = skippable ? [{ label: "Skip", value: "skip", follows, primary: isSure }] : [];
    const again = items ? `All ${items.length} calls are sent, and each may` : "The call is sent, and may";
    return [
      ...skip,
      { label: "Send anyway", value: "yes", follows: `${again} take effect a second time.` },
      { label: "Refuse", value: "no", follows: "Nothing is sent, and what needs it does not run." },
    ];
  }
  if (kind === "outcome" && earlier)
    return [
      { label: "It happened", value: "done", follows: "That run's call counts as done, and this one is not sent." },
      { label: "It did not happen", value: "not-done", follows: "This run goes on to send its own call." },
      { label: "Give up", value: "unknown", follows: "This step stops, and sends nothing." },
    ];
  if (kind === "approval")
    return [
      { label: "Approve", value: "yes", primary: true },
      { label: "Refuse", value: "no" },
    ];
  if (kind === "outcome")
    return [
      { label: "It happened", value: "done", follows: "It counts as done, and the run goes on." },
      { label: "It did not happen", value: "not-done", follows: afterNotDone[ifNotDone ?? "unsure"] },
      { label: "Give up", value: "unknown", follows: "The step fails, and its effect stays unknown." },
    ];
  if (trust !== undefined) return [{ label: "It is trusted now: go on", value: "done", primary: true }];
  return signIn === undefined ? undefined : [{ label: "I have signed in", value: "done", primary: true }];
}

export function Choices({
  choices,
  busy,
  onChoose,
}: {
  choices: Choice[];
  busy: boolean;
  onChoose(value: string): void;
}): ReactNode {
  const id = useId();
  return (
    <div className={choices[0]?.follows ? "choices" : "actions"}>
      {choices.flatMap(({ label, value, follows, primary }) => [
        <Decide
          key={value}
          className={primary ? "primary" : ""}
          busy={busy}
          aria-describedby={follows && id + value}
          onDecide={() => onChoose(value)}
        >
          {label}
        </Decide>,
        follows && (
          <span key={follows} id={id + value} className="muted">
            {follows}
          </span>
        ),
      ])}
    </div>
  );
}

export function Reason({ value, onChange }: { value: string; onChange(text: string): void }): ReactNode {
  return (
    <label className="field">
      <span>
        Reason <span className="muted">(optional, kept on record)</span>
      </span>
      <input
        value={value}
        maxLength={runtimeLimits.answerReasonChars}
        autoComplete="off"
        onChange={({ target }) => onChange(target.value)}
      />
    </label>
  );
}

interface AnswerProps {
  wait: Asked;
  busy: boolean;
  send(value: Json, reason?: string): void;
}

export function Answer({ wait, busy, send }: AnswerProps): ReactNode {
  const [reason, setReason] = useDraft(`${keyOf(wait)} reason`);
  const choices = choicesOf(wait);
  if (choices)
    return (
      <>
        {wait.kind !== "question" && <Reason value={reason} onChange={setReason} />}
        <Choices choices={choices} busy={busy} onChoose={(value) => send(value, reason)} />
      </>
    );
  const isForm = isObject(wait.schema?.properties);
  const whole = { name: "answer", label: "Your answer", schema: wait.schema ?? {}, required: true };
  const fields = isForm ? fieldsOf(wait.schema) : [whole];
  return (
    <form
      className="form"
      onSubmit={async (event) => {
        event.preventDefault();
        const values = await readFields(event.currentTarget, fields);
        send(isForm ? values : (values.answer ?? null));
      }}
    >
      <Fields fields={fields} form={keyOf(wait)} />
      <div className="actions">
        <button type="submit" className="button primary" aria-disabled={busy}>
          Answer
        </button>
        {isDeclinable(wait) && (
          <Decide busy={busy} onDecide={() => send(null)}>
            Decline
          </Decide>
        )}
      </div>
    </form>
  );
}
