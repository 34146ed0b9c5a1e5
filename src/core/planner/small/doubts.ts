// Slips of a small model that a valid reply can hide.
import type { Problem } from "../../../common/problem.ts";
import { Said } from "../../grounding.ts";
import type { Draft } from "../draft.ts";
import { isLiteral } from "../references.ts";

/** It hands back a request that is a question. */
export function echoIn({ question }: Draft, request: string): Problem[] {
  if (!question || !new Said([request]).hasWords(question)) return [];
  return [{ code: "MODEL_NONSENSE", cause: "That question only repeats the request.", remedy: "Give the steps." }];
}

/** It stops early, and a plan that leaves out a file of the request would do part of it. */
export function filesLeftOut({ steps }: Draft, request: string): Problem[] {
  if (!steps) return [];
  const written = JSON.stringify(steps.filter(({ call }) => call !== "host/generate")).toLowerCase();
  const names = request.match(/(?<![\w@.*-])[\w-]{2,}\.[A-Za-z]\w{1,3}(?![\w@])/g) ?? [];
  return [...new Set(names)]
    .filter((name) => !written.includes(name.toLowerCase()))
    .map((name) => ({
      code: "MODEL_NONSENSE",
      cause: `The request names ${name}, and no step does.`,
      remedy: `Add the step for ${name}.`,
    }));
}

/** In place of moving or copying a file, it writes one: with a change's message in it, or words of its own. */
export function textsMadeUp({ steps = [] }: Draft, words: string, changes: (call: string) => boolean): Problem[] {
  const mayCompose = /\b(?:writ|compos|draft|generat|invent|creat\w+ a (?!folder|directory|new))/i.test(words);
  const isReceipt = (content: string): boolean =>
    steps.some(({ id, call }) => content === `\${{ steps.${id}.text }}` && changes(call));
  const isMadeUp = (content: string): boolean =>
    isLiteral(content) ? !mayCompose && !new Said([words]).hasWords(content) : isReceipt(content);
  return steps
    .filter(({ with: { content } }) => typeof content === "string" && isMadeUp(content))
    .map(({ id }) => ({
      code: "MODEL_NONSENSE",
      cause: `The request does not give the text that step ${id} writes.`,
      remedy: "To put a file somewhere, use move_file or copy_file. If the text is missing, ask.",
    }));
}
