import type { ReactNode } from "react";
import type { Run } from "../../../src/journal/run.ts";
import { filesOfRun } from "../../../src/journal/run-files.ts";
import { mayAnswer } from "../../../src/policy/approvers.ts";
import type { Identity } from "../../../src/server/api-types.ts";
import { Composer } from "../parts/Composer.tsx";
import { Files } from "../parts/Files.tsx";
import { Tally } from "../parts/Properties.tsx";
import { Section } from "../parts/Section.tsx";
import { Loading, Problems } from "../parts/States.tsx";
import { Arguments, useSome, Value } from "../parts/Values.tsx";
import { WaitCard } from "../parts/WaitCard.tsx";
import { visible } from "../text.ts";

const wordsMax = 20_000;

function Paragraphs({ text }: { text: string }): ReactNode {
  return (
    <div className="prose response">
      {visible(text)
        .split("\n")
        .map((line, position) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a line is its place in the text.
          <p key={position}>{line}</p>
        ))}
    </div>
  );
}

export function Overview({ run, me }: { run: Run; me: Identity }): ReactNode {
  const { response = "", summary = "", output = null, inputs = {}, session } = run;
  const [waits, more] = useSome(run.waiting, 10);
  const files = filesOfRun({ ...run, waiting: [] });
  // The two are kept apart: a model or a tool words the first, and only the journal the second.
  const words = (response.endsWith(summary) ? response.slice(0, response.length - summary.length) : response).trim();
  return (
    <div className="stack loose">
      {waits.map((wait) => (
        <WaitCard key={wait.id} run={run.run} wait={wait} answerable={mayAnswer(run, wait, me)} />
      ))}
      {more}
      {run.status === "running" && waits.length === 0 && <Loading>Working on it</Loading>}
      <Problems problems={run.problems} />
      {words && (
        <Section title="Response">
          {words.length > wordsMax ? <Value value={words} /> : <Paragraphs text={words} />}
        </Section>
      )}
      {output !== null && (typeof output !== "string" || output.trim() !== words) && (
        <Section title="Output">
          <Value value={output} />
        </Section>
      )}
      {run.omitted && (
        <p className="muted">
          The output is too large for this page. <code>hostproof show {run.run} --json</code> prints it.
        </p>
      )}
      {files.length > 0 && (
        <Section title="Files">
          <Files run={run.run} files={files} />
        </Section>
      )}
      {run.properties.length > 0 && (
        <Section title="Properties">
          <Tally judged={run.properties} />
        </Section>
      )}
      {summary && (
        <Section title="From the journal">
          <p className="prose muted">{visible(summary)}</p>
        </Section>
      )}
      {Object.keys(inputs).length > 0 && (
        <Section title="Inputs">
          <Arguments args={inputs} />
        </Section>
      )}
      {summary && session !== undefined && me.model && run.user === me.user && (
        <Composer label="Follow-up request" placeholder="Follow up" session={session} />
      )}
    </div>
  );
}
