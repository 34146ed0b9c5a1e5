// Parses the command line. All else loads afterwards, so that `--help` costs little more than bare Node.
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { declareCommands } from "./command-table.ts";
import type { Invocation } from "./execute.ts";

const program = new Command("hostproof");
const words = process.argv.slice(2);
const json = words.slice(0, words.includes("--") ? words.indexOf("--") : undefined).includes("--json");
let invocation: Invocation | undefined;
let helpText = "";

program
  .on("option:version", () => {
    const { version } = createRequire(import.meta.url)("hostproof/package.json");
    invocation = { document: { version }, text: version };
    throw new CommanderError(0, "version", version);
  })
  .exitOverride()
  .configureOutput({
    writeOut: (text) => {
      helpText += text;
    },
    writeErr: (text) => {
      helpText += text;
    },
    outputError: () => {},
  });
declareCommands(program, (chosen) => {
  invocation = { name: chosen.name(), args: chosen.args, flags: chosen.optsWithGlobals() };
});

function parse(): Invocation {
  try {
    program.parse(words[0] === "help" ? [...words.slice(1), "--help"] : words, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (json && error.code === "commander.help") return { misuse: "no command was given", of: undefined };
    if (helpText) return { document: { help: helpText }, text: helpText.trimEnd() };
    const name = program.commands.find((declared) => declared.name() === program.args[0])?.name();
    if (!invocation) return { misuse: error.message, of: name };
  }
  return invocation as Invocation;
}

// A reader that has gone, such as `head`, is no reason to stop a run halfway or to complain.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const parsed = parse();
if ("text" in parsed && !json) process.stdout.write(`${parsed.text}\n`);
else {
  // If Node runs out of work before the command has ended, that must not read as 0, "completed".
  process.exitCode = 13;
  void import("./execute.ts").then(({ execute }) => execute(parsed, json));
}
