import { readdirSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { type ScalarTag, stringify } from "yaml";
import { decodeText } from "../common/document.ts";
import { ExactNumber } from "../common/number.ts";
import { messageOf, ProblemError } from "../common/problem.ts";
import { buildDag } from "../plan/dag.ts";
import { readPlan } from "../plan/format.ts";
import { inlinePlaybooks, stepsAsWritten } from "../plan/sub-plans.ts";
import type { Plan, Playbook } from "../plan/types.ts";
import { missingFile, readBytes, resolvePath, shownPath, statOf } from "./files.ts";
import type { Reading } from "./reading.ts";
import { checkPlanSpellings, parseSpelled } from "./spellings.ts";

const exactNumbers: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => value instanceof ExactNumber,
  resolve: (text) => text,
  stringify: ({ value }) => String(value),
};

/** A plan as a person would write it in YAML, with every digit of its numbers. */
export const planText = (plan: Plan): string =>
  stringify(
    { ...plan, steps: stepsAsWritten(plan.steps) },
    { lineWidth: 0, aliasDuplicateObjects: false, customTags: [exactNumbers] },
  );

/**
 * Whether this is, to the letter, what `save` wrote before it named the author. Those files start with `version`, and
 * today's with `name`, so taking the author's line out of one of today's does not make it one of those.
 */
function isUnmarkedSave(plan: Plan, text: string, stem: string): boolean {
  const keys = Object.keys(plan).join(" ");
  if (
    plan.name !== stem ||
    !/^version name( description| phrases| description phrases)( inputs)? steps( output)?$/.test(keys)
  )
    return false;
  const inputs = Object.values(plan.inputs ?? {});
  const [phrase = plan.description, ...more] = plan.phrases ?? [];
  if (more.length > 0 || (inputs.length > 0 && phrase !== plan.description)) return false;
  return (
    inputs.every((input) => Object.keys(input).join() === "type") && planText(plan) === text.replaceAll("\r\n", "\n")
  );
}

/** Reads a plan and checks its shape. Its graph and its calls are left to whoever runs or verifies it. */
export function readPlanFile(path: string): Playbook {
  const file = resolve(path);
  const bytes = readBytes(file, "plan");
  const document = parseSpelled(bytes, shownPath(file));
  const { value, locate } = document;
  const plan = readPlan(value, locate);
  checkPlanSpellings(plan, document);
  const stem = basename(file, extname(file));
  const name = plan.name ?? stem;
  if (plan.version !== undefined && isUnmarkedSave(plan, decodeText(bytes), stem)) plan.author = "model";
  return { name, plan: { name, ...plan }, locate };
}

function planFilesAt(path: string): string[] {
  const stat = statOf(path);
  if (!stat) throw missingFile(path, "playbook folder or file");
  if (!stat.isDirectory()) return [path];
  try {
    const names = readdirSync(path).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name));
    return names.sort().map((name) => join(path, name));
  } catch (error) {
    throw new ProblemError({
      code: "FILE_UNREADABLE",
      cause: `The folder ${shownPath(path)} cannot be read (${messageOf(error)}).`,
      remedy: "Check its permissions.",
    });
  }
}

export function readPlaybooks(paths: string[], reading: Reading): Playbook[] {
  const playbooks = new Map<string, Playbook>();
  const seen = new Set<string>();
  const add = (file: string): void => {
    const playbook = readPlanFile(file);
    const { problems } = buildDag(playbook.plan, playbook.locate);
    if (problems.length > 0) throw new ProblemError(problems);
    const namesake = playbooks.get(playbook.name);
    if (namesake) {
      throw new ProblemError({
        code: "CONFIG_PLAYBOOK_DUPLICATE",
        cause: `The playbook in ${namesake.locate([]).file} is also named "${playbook.name}".`,
        remedy: 'Give one of them another "name".',
        ...playbook.locate(["name"]),
      });
    }
    playbooks.set(playbook.name, playbook);
  };
  paths.forEach((path, index) => {
    const at = ["playbooks", index];
    for (const file of reading.attempt(at, () => planFilesAt(resolvePath(reading.root, path))) ?? []) {
      if (!seen.has(file)) reading.attempt(at, () => add(file));
      seen.add(file);
    }
  });
  const written = [...playbooks.values()];
  // A sub-plan that seems unknown may only have failed to load, which has been said.
  if (playbooks.size < seen.size) return written;
  // Only the first problem is told: every playbook on a loop would tell of that loop.
  const inlined = (playbook: Playbook): Playbook => ({ ...playbook, ...inlinePlaybooks(playbook, written) });
  return reading.attempt(["playbooks"], () => written.map(inlined)) ?? written;
}
