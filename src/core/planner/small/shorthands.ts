// A small model says well what is to be done to which file, and wires reads to writes badly. So it may write one of
// these in place of a call, and the plan gets the calls that it stands for.
import type { Capability } from "../../../common/capability.ts";
import type { Json, JsonObject } from "../../../common/json.ts";
import { closed, shapeOf } from "../../model/schemas.ts";
import type { Draft, DraftStep } from "../draft.ts";
import type { Callable } from "../grammar.ts";
import type { ExampleCall } from "./example.ts";
import { edit, generate, move, read, write } from "./file-calls.ts";

/** The text that the shorthand's call number `at` returned, in CEL. */
type TextOf = (at: number, from?: "read" | "generate") => string;

interface Shorthand {
  about: string;
  /** An optional one ends in "?". */
  takes: string[];
  calls(args: Record<string, string> & { paths: string[] }, textOf: TextOf): ExampleCall[];
}

const insert = (expression: string): string => `\${{ ${expression} }}`;
const asLines = (text: string): string => insert(`${text} + (${text} == '' || ${text}.endsWith('\\n') ? '' : '\\n')`);

const reworded = (path: string, instructions: string, target: string | undefined, textOf: TextOf): ExampleCall[] => [
  read(path),
  generate(insert(textOf(0)), instructions),
  ...(target ? [write(target, insert(textOf(1, "generate")))] : []),
];

/** The model may leave this part of the request in the instructions, where nothing would act on it. */
const saving =
  /,? (?:and |then )*(?:save|store|write|put) (?:it|that|this|the \w+) (?:as|to|in|into) (\S+\.\w+)[.?!]?$/i;

const shorthands: Record<string, Shorthand> = {
  copy_file: {
    about: "Copy a file.",
    takes: ["source", "destination"],
    calls: ({ source = "", destination = "" }, textOf) => [read(source), write(destination, insert(textOf(0)))],
  },
  rename: {
    about: "Give a file or folder a new name.",
    takes: ["path", "new_name"],
    calls: ({ path = "", new_name: name = "" }) => [
      move(path, name.includes("/") ? name : path.replace(/[^/]+\/?$/, () => name)),
    ],
  },
  join_files: {
    about: "Combine files into one.",
    takes: ["paths", "destination"],
    calls: ({ paths, destination = "" }, textOf) => [
      ...paths.map((path) => read(path)),
      write(destination, paths.map((_, at) => asLines(textOf(at))).join("")),
    ],
  },
  append_line: {
    about: "Add a line at the end of a file.",
    takes: ["path", "line"],
    calls: ({ path = "", line }, textOf) => [read(path), write(path, `${asLines(textOf(0))}${line}\n`)],
  },
  prepend_line: {
    about: "Add a line at the top of a file.",
    takes: ["path", "line"],
    calls: ({ path = "", line }, textOf) => [read(path), write(path, `${line}\n${insert(textOf(0))}`)],
  },
  remove_line: {
    about: "Take a line out of a file.",
    takes: ["path", "line"],
    calls: ({ path = "", line }) => [edit(path, `${line}\n`, "")],
  },
  replace_text: {
    about: "Replace text in a file.",
    takes: ["path", "old", "new"],
    calls: ({ path = "", old = "", new: next = "" }) => [edit(path, old, next)],
  },
  summarise_file: {
    about: "Summarise or reword a file.",
    takes: ["path", "instructions", "save_as?"],
    calls: ({ path = "", instructions = "", save_as }, textOf) =>
      reworded(path, instructions.replace(saving, ""), save_as ?? saving.exec(instructions)?.[1], textOf),
  },
  translate_file: {
    about: "Translate a file.",
    takes: ["path", "language", "save_as?"],
    calls: ({ path = "", language, save_as }, textOf) =>
      reworded(path, `Translate it into ${language}`, save_as, textOf),
  },
};

const isShorthand = (call: string): boolean => Object.hasOwn(shorthands, call);

/** What the model calls one of the server's tools, a `host/*` step or a shorthand. */
export const idIn = (entity: string, name: string): string =>
  name.includes("/") || isShorthand(name) ? name : `${entity}/${name}`;

export const shorthandLines = Object.entries(shorthands)
  .map(([name, { takes, about }]) => `- ${name} {${takes.join(", ")}}: ${about}`)
  .join("\n");

/** For the grammar. Their ids have no "/", so none is a real capability's. */
export const shorthandCalls = Object.entries(shorthands).map(([id, { takes }]): Callable => {
  const text = { type: "string" };
  const properties = takes.map((name) => [
    name.replace("?", ""),
    name === "paths" ? { type: "array", items: text } : text,
  ]);
  return {
    id,
    inputSchema: closed(
      Object.fromEntries(properties),
      takes.filter((name) => !name.endsWith("?")),
    ),
  };
});

const isText = (value: Json | undefined): boolean => typeof value === "string";

/** A server may ignore the grammar. A shorthand that does not fit is left for the plan's check to refuse. */
const fits = ({ takes }: Shorthand, args: JsonObject): boolean =>
  takes.every((name) => {
    const value = args[name.replace("?", "")];
    if (name === "paths") return Array.isArray(value) && value.every(isText);
    return isText(value) || (name.endsWith("?") && value === undefined);
  });

/** The last call of a shorthand keeps its id, and so its result. `reader` is the server's `read_text_file`. */
export function spellOut(draft: Draft, reader: Capability): Draft {
  const field = shapeOf(reader.outputSchema).fields ? ".content" : "";
  const spelled = (step: DraftStep): DraftStep[] => {
    const shorthand = isShorthand(step.call) ? shorthands[step.call] : undefined;
    if (!shorthand || !fits(shorthand, step.with)) return [step];
    const idAt = (at: number): string => `${step.id}_${at + 1}`;
    // Of a step with "each", `text` joins all the items' texts.
    const textOf: TextOf = (at, from = "read") =>
      step.each ? `steps.${idAt(at)}.output[index]${from === "read" ? field : ""}` : `steps.${idAt(at)}.text`;
    const calls = shorthand.calls(step.with as Parameters<Shorthand["calls"]>[0], textOf);
    return calls.map(([name, args], at) => ({
      ...step,
      id: at === calls.length - 1 ? step.id : idAt(at),
      call: idIn(reader.entity, name),
      with: args,
    }));
  };
  return { ...draft, steps: draft.steps?.flatMap(spelled) };
}
