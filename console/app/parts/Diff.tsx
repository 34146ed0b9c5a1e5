import type { ReactNode } from "react";
import { visible } from "../text.ts";

export function Diff({ diff }: { diff: string }): ReactNode {
  return (
    <pre className="value diff">
      {visible(diff.trimEnd())
        .split("\n")
        .map((line, position) => {
          const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a line is its place in the diff.
            <Line key={position} className={{ ins: "tone-good", del: "tone-bad", span: undefined }[Line]}>
              {line || " "}
            </Line>
          );
        })}
    </pre>
  );
}
