import { CircleQuestionMark, Hand, MessageCircleQuestionMark, Repeat } from "lucide-react";
import { type ReactNode, useState } from "react";
import { fileValuesIn } from "../../../src/common/file.ts";
import type { Json } from "../../../src/common/json.ts";
import type { Identity, WaitReport } from "../../../src/server/api-types.ts";
import { post } from "../api.ts";
import { dropDrafts } from "../draft.ts";
import { useAction } from "../hooks.ts";
import { Files } from "../parts/Files.tsx";
import { Problems } from "../parts/States.tsx";
import { Arguments, Time } from "../parts/Values.tsx";
import { visible } from "../text.ts";
import { Answer } from "./Answer.tsx";
import { Ending } from "./Ending.tsx";
import { Grounds } from "./Grounds.tsx";
import { Amount } from "./Sums.tsx";
import { type Asked, keyOf, whyOf } from "./waits.ts";

export function kindOf({ kind, basis }: Pick<Asked, "kind" | "basis">): {
  title: string;
  tone: string;
  Icon: typeof Hand;
} {
  if (basis === "repeat") return { title: "Possible repeat", tone: "bad", Icon: Repeat };
  if (kind === "approval") return { title: "Approval", tone: "wait", Icon: Hand };
  if (kind === "outcome") return { title: "Write in doubt", tone: "doubt", Icon: CircleQuestionMark };
  return { title: "Question", tone: "busy", Icon: MessageCircleQuestionMark };
}

interface WaitCardProps {
  wait: Asked;
  me: Identity;
  /** It is no longer open. Its controls keep their room, so that nothing below it moves. */
  ended: boolean;
  report: WaitReport | null | undefined;
  /** Which run it belongs to, where the page does not say. */
  children?: ReactNode;
}

export function WaitCard({ wait, me, ended, report, children }: WaitCardProps): ReactNode {
  const { busy, error, perform } = useAction();
  const [sent, setSent] = useState(false);
  const { title, tone, Icon } = kindOf(wait);
  const send = (value: Json, reason?: string): void =>
    perform(async () => {
      await post(`runs/${wait.run}/answers`, { wait: wait.id, value, reason });
      dropDrafts(keyOf(wait));
      setSent(true);
    });
  const isLate = error?.problems[0]?.code === "WAIT_CLOSED";
  const isOver = ended || sent || isLate;
  const others =
    wait.by?.map((name) => name.replace(/^group:/, "anyone in ")).join(" or ") ??
    (wait.notRequester ? "someone other than the requester" : wait.user);
  return (
    <article
      className={`card wait tone-${isOver ? "idle" : tone}`}
      aria-label={`${title}${wait.step ? ` for ${wait.step}` : ""}`}
    >
      <header>
        <Icon aria-hidden />
        <h2>{title}</h2>
        {wait.step && <code className="clip">{visible(wait.label ?? wait.step)}</code>}
        <span className="expiry">
          {isOver ? (
            "ended"
          ) : (
            <>
              expires <Time iso={wait.expires} />
            </>
          )}
        </span>
      </header>
      <div className="stack">
        {wait.args && (
          <div className="subject">
            <div>
              {wait.purpose && <h3>{visible(wait.purpose)}</h3>}
              <code className="muted">{visible(wait.call ?? "")}</code>
            </div>
            <Amount args={wait.args} />
          </div>
        )}
        {children}
        <p className="prose">{visible(whyOf(wait))}</p>
        {wait.sent && (
          <p>
            It was sent on <Time iso={wait.sent} exact />.
          </p>
        )}
        {wait.args && (
          <Arguments
            args={wait.args}
            origins={wait.origins}
            requester={wait.user === me.user ? undefined : wait.user}
          />
        )}
        <Grounds wait={wait} />
        <Files run={wait.run} files={fileValuesIn(wait.args)} />
        <div className="answer">
          <div className="stack" inert={isOver}>
            {wait.answerable ? (
              <Answer wait={wait} busy={busy} send={send} />
            ) : (
              <p className="muted">Waiting for {others}.</p>
            )}
            {!isLate && <Problems problems={error?.problems} alert />}
          </div>
          {isOver && (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: a long reason scrolls, so the keyboard must reach it.
            <div className="ending" role="status" tabIndex={0}>
              {isLate && <p className="late tone-bad">Your answer came too late, and changed nothing.</p>}
              <Ending report={report?.status === "open" && (sent || isLate) ? undefined : report} />
            </div>
          )}
        </div>
      </div>
    </article>
  );
}
