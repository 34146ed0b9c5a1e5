import { CircleQuestionMark, Hand, MessageCircleQuestionMark } from "lucide-react";
import type { ReactNode } from "react";
import { fileValuesIn } from "../../../src/common/file.ts";
import { isObject, type Json } from "../../../src/common/json.ts";
import { isDeclinable } from "../../../src/journal/questions.ts";
import type { Wait } from "../../../src/journal/run.ts";
import { post } from "../api.ts";
import { useAction } from "../hooks.ts";
import { visible } from "../text.ts";
import { Fields, fieldsOf, readFields, typedFields } from "./Fields.tsx";
import { Files } from "./Files.tsx";
import { Problems } from "./States.tsx";
import { Arguments, Time } from "./Values.tsx";

const kinds = {
  approval: { title: "Approval", tone: "wait", Icon: Hand },
  question: { title: "Question", tone: "busy", Icon: MessageCircleQuestionMark },
  outcome: { title: "Write in doubt", tone: "doubt", Icon: CircleQuestionMark },
};

/** The answers of a wait that needs nothing typed. No answer to a doubt is the safe one, so none stands out. */
function buttonsOf({ kind, signIn, trust }: Wait): { label: string; value: string; primary?: boolean }[] | undefined {
  if (kind === "approval")
    return [
      { label: "Approve", value: "yes", primary: true },
      { label: "Refuse", value: "no" },
    ];
  if (kind === "outcome")
    return [
      { label: "It happened", value: "done" },
      { label: "It did not happen", value: "not-done" },
      { label: "Give up", value: "unknown" },
    ];
  if (trust !== undefined) return [{ label: "It is trusted now: go on", value: "done", primary: true }];
  return signIn === undefined ? undefined : [{ label: "I have signed in", value: "done", primary: true }];
}

interface AnswerProps {
  wait: Wait;
  busy: boolean;
  send(value: Json): void;
}

function Answer({ wait, busy, send }: AnswerProps): ReactNode {
  const buttons = buttonsOf(wait);
  if (buttons)
    return (
      <div className="actions">
        {buttons.map(({ label, value, primary }) => (
          <button
            key={value}
            type="button"
            className={`button${primary ? " primary" : ""}`}
            aria-disabled={busy}
            // The second click of a double click may land on the next wait, which has moved up into this place.
            onClick={(event) => event.detail < 2 && send(value)}
          >
            {label}
          </button>
        ))}
      </div>
    );
  const parts = fieldsOf(wait.schema);
  const isForm = parts.length > 0 || isObject(wait.schema?.properties);
  const fields = isForm ? parts : [{ name: "answer", label: "Your answer", schema: wait.schema ?? {}, required: true }];
  return (
    <form
      className="form"
      onSubmit={async (event) => {
        event.preventDefault();
        const values = await readFields(event.currentTarget, fields);
        send(isForm ? typedFields(values, fields) : (values.answer ?? null));
      }}
    >
      <Fields fields={fields} />
      <div className="actions">
        <button type="submit" className="button primary" aria-disabled={busy}>
          Answer
        </button>
        {isDeclinable(wait) && (
          <button
            type="button"
            className="button"
            aria-disabled={busy}
            onClick={(event) => event.detail < 2 && send(null)}
          >
            Decline
          </button>
        )}
      </div>
    </form>
  );
}

interface WaitCardProps {
  run: string;
  wait: Wait;
  answerable: boolean;
  /** Which run it belongs to, where the page does not say. */
  children?: ReactNode;
}

export function WaitCard({ run, wait, answerable, children }: WaitCardProps): ReactNode {
  const { busy, error, perform } = useAction();
  const { title, tone, Icon } = kinds[wait.kind];
  const send = (value: Json): void => perform(() => post(`runs/${run}/answers`, { wait: wait.id, value }));
  const others = wait.by?.join(" or ") ?? "someone other than the requester";
  return (
    <article className={`card wait tone-${tone}`} aria-label={`${title}${wait.step ? ` for ${wait.step}` : ""}`}>
      <header>
        <Icon aria-hidden />
        <h2>{title}</h2>
        {wait.step && <code className="clip">{wait.step}</code>}
        <span className="expiry">
          expires <Time iso={wait.expires} />
        </span>
      </header>
      <div className="stack">
        {children}
        <p className="prose">{visible(wait.prompt)}</p>
        {wait.args && <Arguments args={wait.args} origins={wait.origins} />}
        <Files run={run} files={fileValuesIn(wait.args)} />
        {answerable ? <Answer wait={wait} busy={busy} send={send} /> : <p className="muted">Waiting for {others}.</p>}
        <Problems problems={error?.problems} alert />
      </div>
    </article>
  );
}
