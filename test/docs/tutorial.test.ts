// Follows docs/tutorial.md as a reader would: saves its files, runs its commands, and compares what they print.
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { installed } from "./installed.ts";
import { blocksIn } from "./pages.ts";

/** A line of `…` stands for any lines, and a `…` within a line for any text on it. */
function patternOf(shown: string[]): RegExp {
  const literal = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const lines = shown.map((line) => (line === "…" ? "(?:.*\\n)*?" : `${line.split("…").map(literal).join(".*")}\\n`));
  return new RegExp(`^${lines.join("")}$`);
}

const runIdIn = (output: string): string | undefined => /^run (\w{12})\b/im.exec(output)?.[1];

test("the tutorial's commands print what it shows", async () => {
  const env = installed();
  const { shell, write, read } = project();
  const realIds = new Map<string, string>();
  const withRealIds = (text: string) => text.replace(/\b\w{12}\b/g, (word) => realIds.get(word) ?? word);
  let lastCode: number | null = 0;

  for (const { language, text } of blocksIn("docs/tutorial.md")) {
    if (language === "yaml") write(text.slice("# ".length, text.indexOf("\n")), text);
    if (language !== "console") continue;
    for (const exchange of text.split(/^\$ /m).slice(1)) {
      const [command = "", ...shown] = exchange.trimEnd().split("\n");
      const { stdout, code } = await shell(`(exit ${lastCode}); ${withRealIds(command)} 2>&1`, { env });
      lastCode = code;
      const [shownId, realId] = [runIdIn(shown.join("\n")), runIdIn(stdout)];
      if (shownId && realId) realIds.set(shownId, realId);
      expect(stdout, command).toMatch(patternOf(shown.map(withRealIds)));
    }
  }
  expect(read("ledger.txt")).toBe("120 to Acme\n900 to Globex\n300 to Initech\n");
});
