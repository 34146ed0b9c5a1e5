// Slips of a small model in a plan for the reference filesystem server.
import { posix } from "node:path";
import type { Capability } from "../../../common/capability.ts";
import { Said } from "../../grounding.ts";
import type { Draft, DraftStep } from "../draft.ts";
import { isLiteral, stepsNamedIn } from "../references.ts";
import { spellOut } from "./shorthands.ts";

/** Mends two slips that would put wrong text in a file: a summary of nothing, and a change's receipt taken for text. */
function mendContents(draft: Draft, changes: (call: string) => boolean): Draft {
  const { steps } = draft;
  const used = stepsNamedIn(steps);
  const mend = (step: DraftStep, at: number, all: DraftStep[]): DraftStep => {
    const { content, text } = step.with;
    const before = all[at - 1];
    if (
      step.call === "host/generate" &&
      text === undefined &&
      before &&
      !changes(before.call) &&
      !used.includes(before.id)
    )
      return { ...step, with: { text: `\${{ steps.${before.id}.text }}`, ...step.with } };
    if (typeof content !== "string") return step;
    const own = content.replace(/\$\{\{ *steps\.(\w+)\.text *\}\}\n*/g, (whole, id) =>
      all.some((other) => other.id === id && other !== step && changes(other.call)) ? "" : whole,
    );
    return own.trim() ? { ...step, with: { ...step.with, content: own } } : step;
  };
  return { ...draft, steps: steps?.map(mend) };
}

/** The folders that a path lies in, the innermost first. */
const foldersOf = (path: string): string[] =>
  [".", "/"].includes(posix.dirname(path)) ? [] : [posix.dirname(path), ...foldersOf(posix.dirname(path))];

/** "Move it to old, which you must create" is often planned in that order. */
function foldersFirst(draft: Draft, entity: string): Draft {
  const steps: DraftStep[] = [];
  for (const step of draft.steps ?? []) {
    const { path } = step.with;
    const isMaking = step.call === `${entity}/create_directory` && isLiteral(path) && !step.if && !step.each;
    const usesIt = ({ with: args }: DraftStep): boolean =>
      isLiteral(args.destination) && `${args.destination}/`.startsWith(`${path}/`);
    const at = isMaking ? steps.findIndex(usesIt) : -1;
    steps.splice(at < 0 ? steps.length : at, 0, step);
  }
  return draft.steps ? { ...draft, steps } : draft;
}

/** After "move it away and start a fresh one", a write to where it went would destroy it. */
function freshInOldPlace(draft: Draft, entity: string, words: string): Draft {
  if (!/\b(?:fresh|new|empty|blank)\b/i.test(words)) return draft;
  const mend = (step: DraftStep, at: number, all: DraftStep[]): DraftStep => {
    const { path, content } = step.with;
    if (step.call !== `${entity}/write_file` || !isLiteral(content)) return step;
    const source = all.slice(0, at).find((other) => other.with.destination === path)?.with.source;
    return source ? { ...step, with: { ...step.with, path: source } } : step;
  };
  return { ...draft, steps: draft.steps?.map(mend) };
}

/** Where the user speaks of making something, a file's folder is made before the file. One that exists is left as it is. */
function withFolders(draft: Draft, entity: string, words: string): Draft {
  if (!/\b(?:new|creat\w+|make|set up|(?:not|n['’]t) (?:exist|there))\b/i.test(words)) return draft;
  if (!/\b(?:\w*folder|\w*directory|exist|to create|to make)\b/i.test(words)) return draft;
  const making = `${entity}/create_directory`;
  const known = new Set<string>();
  const prepared = (step: DraftStep): DraftStep[] => {
    const { path, source, destination } = step.with;
    const target = step.call === `${entity}/write_file` ? path : destination;
    const folder = isLiteral(target) ? foldersOf(target)[0] : undefined;
    if (isLiteral(source)) for (const one of foldersOf(source)) known.add(one);
    const isMissing = folder !== undefined && !known.has(folder);
    for (const used of [path, destination].filter(isLiteral))
      for (const one of foldersOf(step.call === making ? `${used}/.` : used)) known.add(one);
    return isMissing ? [{ id: `${step.id}_folder`, call: making, with: { path: folder }, if: step.if }, step] : [step];
  };
  return { ...draft, steps: draft.steps?.flatMap(prepared) };
}

/** A line or a replacement is the user's to give. One that is made up, or only described ("my number"), is asked for. */
function askingForText(draft: Draft, words: string): Draft {
  const said = new Said([words]);
  // In quotes, after a colon, or as the whole of an answer.
  const isSetOff = (text: string): boolean =>
    words
      .split(text)
      .slice(0, -1)
      .some((before) => /["'“‘:\n] ?$/.test(before));
  const isDescribed = (text: string): boolean =>
    /^(?:my|our|(?:the |a )?(?:new|right|correct)) [a-z ]+$/.test(text.replace(/^./, (first) => first.toLowerCase())) &&
    !isSetOff(text);
  const unsaid = draft.steps?.find(({ call, with: args }) => {
    const text = call === "replace_text" ? args.new : /^(?:ap|pre)pend_line$/.test(call) && args.line;
    return isLiteral(text) && (!(said.hasWords(text) || words.includes(text)) || isDescribed(text));
  });
  return unsaid ? { question: "What exactly should the new text be?" } : draft;
}

/** `common` mends what any local model's plan needs, once the shorthands are spelled out. */
export function mendFilePlan(
  draft: Draft,
  reader: Capability,
  words: string,
  common: (draft: Draft) => Draft,
  changes: (call: string) => boolean,
): Draft {
  const { entity } = reader;
  const spelled = common(spellOut(foldersFirst(askingForText(draft, words), entity), reader));
  return withFolders(freshInOldPlace(mendContents(spelled, changes), entity, words), entity, words);
}
