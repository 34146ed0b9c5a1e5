import { readdirSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { parseDocument } from "../common/document.ts";
import { messageOf, ProblemError } from "../common/problem.ts";
import { buildDag } from "../plan/dag.ts";
import { readPlan } from "../plan/format.ts";
import type { Playbook } from "../plan/types.ts";
import { missingFile, readBytes, resolvePath, shownPath, statOf } from "./files.ts";
import type { Reading } from "./reading.ts";

/** Reads a plan and checks its shape. Its graph and its calls are left to whoever runs or verifies it. */
export function readPlanFile(path: string): Playbook {
  const file = resolve(path);
  const { value, locate } = parseDocument(readBytes(file, "plan"), shownPath(file));
  const plan = readPlan(value, locate);
  const name = plan.name ?? basename(file, extname(file));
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
  return [...playbooks.values()];
}
