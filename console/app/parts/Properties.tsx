import { Play } from "lucide-react";
import type { ReactNode } from "react";
import type { PropertyReport } from "../../../src/logic/report.ts";
import { properties } from "../../../src/verify/properties.ts";
import { lookOf, Pill, StateIcon } from "../../graph/look.tsx";
import { visible } from "../text.ts";
import { Folded, Section } from "./Section.tsx";

export type Judged = Pick<PropertyReport, "id" | "verdict"> & Partial<PropertyReport>;

const known = new Map(properties.map((property) => [property.id, property]));

/** The worst first. */
const verdicts = ["violated", "inconclusive", "possible", "pending", "holds", "not-exercised", "unobservable"];

export const needsAttention = ({ verdict }: Judged): boolean => verdicts.indexOf(verdict) < 3;

/** The last two are in the paper's terms, and open on a click. */
const groups: [title: string, fits: (judged: Judged) => boolean, folded?: true][] = [
  ["Needs attention", needsAttention],
  ["Your rules", ({ id }) => !known.has(id)],
  ["Harm that must not happen", ({ id }) => id.startsWith("X")],
  ["The paper's properties of a host agent", ({ id }) => id.startsWith("HP"), true],
  ["The paper's properties of a task's lifecycle", () => true, true],
];

export function Tally({ judged }: { judged: Judged[] }): ReactNode {
  return (
    <p className="actions">
      {verdicts.map((verdict) => {
        const count = judged.filter((one) => one.verdict === verdict).length;
        const word = verdict === "holds" && count > 1 ? "hold" : lookOf(verdict).word;
        return (
          count > 0 && (
            <Pill key={verdict} state={verdict}>
              {count} {word}
            </Pill>
          )
        );
      })}
    </p>
  );
}

function Row({ judged, onPlay }: { judged: Judged; onPlay?(judged: Judged): void }): ReactNode {
  const { id, verdict, step, explanation, counterexample } = judged;
  const { formula = judged.formula, meaning, printed } = known.get(id) ?? {};
  return (
    <details className="property" open={needsAttention(judged)}>
      <summary>
        <StateIcon state={verdict} />
        <span>
          {meaning && verdict === "violated" && <strong>Broken: </strong>}
          {meaning ?? visible([id, step].filter(Boolean).join(": "))}
        </span>
        <span className="unseen">{lookOf(verdict).word}</span>
      </summary>
      <div className="stack">
        <p className="actions">
          <Pill state={verdict} />
          {meaning && <strong>{id}</strong>}
          {step && <code>{step}</code>}
        </p>
        {formula && <pre className="value">{formula}</pre>}
        {explanation && <p className="prose">{visible(explanation)}</p>}
        {printed && (
          <p className="muted">
            Amended. The paper has <code>{printed}</code>, which cannot hold once something fails.
          </p>
        )}
        {verdict === "not-exercised" && <p className="muted">What it speaks of did not occur, so nothing tested it.</p>}
        {counterexample && onPlay && (
          <button type="button" className="button" onClick={() => onPlay(judged)}>
            <Play aria-hidden /> Play the counterexample
          </button>
        )}
      </div>
    </details>
  );
}

export function Properties({ judged, onPlay }: { judged: Judged[]; onPlay?(judged: Judged): void }): ReactNode {
  if (judged.length === 0) return <p className="muted">No property has been judged.</p>;
  return (
    <div className="stack loose">
      <Tally judged={judged} />
      {groups.map((group) => {
        const members = judged.filter((one) => groups.find(([, fits]) => fits(one)) === group);
        const [title, , folded] = group;
        const rows = members.map((one) => (
          <Row key={`${one.id} ${one.step} ${one.explanation}`} judged={one} onPlay={onPlay} />
        ));
        if (members.length === 0) return null;
        return folded ? (
          <Folded key={title} title={title}>
            {rows}
          </Folded>
        ) : (
          <Section key={title} title={title}>
            {rows}
          </Section>
        );
      })}
    </div>
  );
}
