import type { ReactNode } from "react";
import type { DialogueTurn } from "../../../src/server/api-types.ts";
import { Section } from "../parts/Section.tsx";
import { Value } from "../parts/Values.tsx";
import { visible } from "../text.ts";

const wordsMax = 20_000;

/** The host marks each line that is not its own with ">". */
function Paragraphs({ text }: { text: string }): ReactNode {
  return (
    <div className="prose response">
      {visible(text)
        .split(/((?:^>.*\n?)+)|\n/m)
        .map((part = "", position) => {
          const Part = part.startsWith(">") ? "blockquote" : "p";
          // biome-ignore lint/suspicious/noArrayIndexKey: a part is its place in the text.
          return part.trim() && <Part key={position}>{part.replace(/^> ?/gm, "").trim()}</Part>;
        })}
    </div>
  );
}

/** The part of a response that a model or a tool worded. */
export const wordsOf = ({ response = "", summary = "" }: DialogueTurn): string =>
  (response.endsWith(summary) ? response.slice(0, response.length - summary.length) : response).trim();

/** The two are kept apart, since only the journal's account says what was done. */
export function Response({ run }: { run: DialogueTurn }): ReactNode {
  const words = wordsOf(run);
  return (
    <>
      {words && (
        <Section title="Response">
          {words.length > wordsMax ? <Value value={words} /> : <Paragraphs text={words} />}
        </Section>
      )}
      {run.summary && (
        <Section title="From the journal">
          <p className="prose">{visible(run.summary)}</p>
        </Section>
      )}
    </>
  );
}
