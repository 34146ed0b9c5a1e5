import { ProblemError } from "../../common/problem.ts";
import { type DiagramFormat, drawDiagram } from "../../logic/draw.ts";
import { describeFiles, fileInputsOf } from "../../plan/file-inputs.ts";
import type { Playbook } from "../../plan/types.ts";
import { dagDiagram, drawShape, lifecycleDiagram, storiesDiagram } from "../../verify/draw.ts";
import { type Proof, shapeNamed, verifyFaultless, verifyKernel } from "../../verify/kernel.ts";
import { type Flags, type InputFlags, usageError } from "../flags.ts";
import { readInputs } from "../inputs.ts";
import { print, printJson } from "../output.ts";
import { progressBar } from "../progress.ts";
import { printKernelProof, printPlansProof } from "../proof.ts";
import { exitCodeOf } from "../report.ts";

interface VerifyFlags extends Flags, InputFlags {
  playbooks?: boolean;
  hosts?: boolean;
  offline?: boolean;
  asPrinted?: boolean;
  deep?: boolean;
  strict?: boolean;
  statesMax?: number;
  export?: DiagramFormat;
  shape?: string;
}

function printDiagram(diagram: string, { json, export: format }: VerifyFlags): number {
  if (json) printJson({ format, diagram });
  else print(diagram.trimEnd());
  return 0;
}

function proveKernel(flags: VerifyFlags): number {
  const { asPrinted, deep, statesMax, export: format } = flags;
  if (flags.input ?? flags.inputs)
    throw usageError("--input is for a plan, and none was given.", "Name a plan's file, or add --playbooks.");
  const shape = flags.shape === undefined ? undefined : shapeNamed(flags.shape);
  if (format && !asPrinted)
    return printDiagram(shape ? drawShape(shape, format, statesMax) : drawDiagram(lifecycleDiagram(), format), flags);

  const bar = progressBar();
  const proof = verifyKernel({ asPrinted, deep, statesMax, shapes: shape && [shape], onProgress: bar.update });
  bar.clear();
  if (format) return printDiagram(drawDiagram(storiesDiagram(proof.properties), format), flags);
  const faultless = asPrinted && !shape ? verifyFaultless() : undefined;
  if (flags.json) printJson({ ...proof, ...(faultless && { holdsWithoutFaults: faultless.holds }) });
  else {
    const verdict = faultless?.holds
      ? "none of the printed forms is violated"
      : "some printed forms are still violated";
    printKernelProof(
      proof,
      faultless && `In a world without faults, and with no false \`if\`, ${verdict} (${faultless.states} states).`,
    );
  }
  return exitCodeOf(proof, flags.strict);
}

function merged(proofs: readonly Proof[]): Proof {
  const explored = [...new Set(proofs.flatMap((proof) => proof.explored))];
  return {
    ...(proofs[0] as Proof),
    holds: proofs.every(({ holds }) => holds),
    states: explored.reduce((sum, { states }) => sum + states, 0),
    properties: proofs.flatMap(({ properties }) => properties),
    problems: proofs.flatMap(({ problems }) => problems),
    explored,
  };
}

async function drawPlan(plans: readonly Playbook[], flags: VerifyFlags): Promise<number> {
  const [only] = plans;
  if (!only || plans.length > 1) throw usageError("--export draws one plan.", "Name one plan's file.");
  const { dag, problems } = (await import("../../plan/dag.ts")).buildDag(only.plan, only.locate);
  if (problems.length > 0) throw new ProblemError(problems);
  return printDiagram(drawDiagram(dagDiagram(dag), flags.export as DiagramFormat), flags);
}

async function provePlans(files: readonly string[], flags: VerifyFlags): Promise<number> {
  const { offline, statesMax } = flags;
  const ofKernel = [
    flags.asPrinted && "--as-printed",
    flags.deep && "--deep",
    flags.shape !== undefined && "--shape",
  ].find(Boolean);
  if (ofKernel) throw usageError(`${ofKernel} is for the kernel, but plans were given.`, "Leave out one or the other.");
  const [
    { readPlanFile },
    { openWorkspace },
    { openRegistry, openSharedPins },
    { checkRuleTargets, checkUser },
    { verifyPlan },
    { localUser },
  ] = await Promise.all([
    import("../../config/plans.ts"),
    import("../settings.ts"),
    import("../../host/wire.ts"),
    import("../../host/start.ts"),
    import("../../host/verify-plan.ts"),
    import("../../common/user.ts"),
  ]);
  const written = files.map((file) => readPlanFile(file));
  if (flags.export && !flags.playbooks) return await drawPlan(written, flags);
  const given = readInputs(flags);
  const { settings, close } = await openWorkspace(flags, { offline, noEngine: offline, fresh: true });
  const shared = settings.engine && (await openSharedPins(settings, settings.engine));
  const registry = openRegistry(settings, shared?.pins);
  try {
    const plans = [...written, ...(flags.playbooks ? settings.playbooks : [])];
    if (plans.length === 0)
      throw usageError(
        "The config has no playbooks.",
        "Name a folder of plans under playbooks, or give a plan's file.",
      );
    if (flags.export) return await drawPlan(plans, flags);
    const user = checkUser(settings, flags.user ?? localUser);
    await checkRuleTargets(settings, registry, user, offline);
    const isDeclared = (input: string, { plan }: Playbook): boolean => Object.hasOwn(plan.inputs ?? {}, input);
    const proofs: Proof[] = [];
    for (const one of plans) {
      // An input goes to the plans that have it. One that none has is refused by the first.
      const isForThis = ([input]: [string, unknown]): boolean =>
        isDeclared(input, one) || !plans.some((other) => isDeclared(input, other));
      const all = await describeFiles(await given.withFiles(fileInputsOf(one, [])));
      const inputs = Object.fromEntries(Object.entries(all).filter(isForThis));
      proofs.push(
        await verifyPlan(
          settings,
          registry,
          { ...one.plan, name: one.name },
          { inputs, user, offline, locate: one.locate, statesMax },
        ),
      );
    }
    const proof = merged(proofs);
    if (flags.json) printJson(proof);
    else printPlansProof(proof);
    return exitCodeOf(proof, flags.strict);
  } finally {
    await registry.close();
    await shared?.database.close();
    await close();
  }
}

export async function verify(files: string[], flags: VerifyFlags): Promise<number> {
  if (flags.hosts) return (await import("../verify-hosts.ts")).verifyHosts(files, flags);
  return files.length > 0 || flags.playbooks ? await provePlans(files, flags) : proveKernel(flags);
}
