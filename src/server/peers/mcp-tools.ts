// The tools that the host offers: six of its own, and one for each playbook.
import type { Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Settings } from "../../config/types.ts";
import { peerLimits } from "../../limits/peers.ts";
import type { Playbook } from "../../plan/types.ts";
import { playbooksFor } from "../access.ts";
import { masked } from "./exact.ts";
import { reportSchema } from "./mcp-result.ts";
import { descriptionOf, inputsOf, requestSkill } from "./skills.ts";

const name = z.string().min(1).max(peerLimits.nameChars);
const run = name.describe("The run's id.");
const request = z.string().describe("What to do, in words.");
const inputs = z.record(z.string(), z.unknown()).optional().describe("Values for the plan's inputs, by name.");
const session = name.optional().describe("Requests with the same session form one dialogue.");

export const idempotencyKey = name
  .optional()
  .describe("A repeat with the same key returns the first run, and runs nothing.");

export const ownArguments = {
  request: z.strictObject({ request, inputs, session, idempotencyKey }),
  start: z.strictObject({
    request: request.optional(),
    playbook: z.string().optional().describe("The name of a playbook to run."),
    inputs,
    session,
    idempotencyKey,
  }),
  status: z.strictObject({
    run,
    seconds: z
      .number()
      .min(0)
      .max(peerLimits.settleMs / 1000)
      .optional()
      .describe("How long to wait while it is running. Default: 0."),
  }),
  answer: z.strictObject({
    run,
    wait: name.describe("The wait's id, such as w1."),
    value: z.string().describe("The answer: yes or no for an approval; else text, a number or JSON."),
  }),
  retry: z.strictObject({ run }),
  cancel: z.strictObject({ run, step: z.string().optional().describe("Cancels only this step.") }),
};

export type OwnTool = keyof typeof ownArguments;

const ownTools: Record<OwnTool, Pick<Tool, "description" | "annotations">> = {
  request: { description: `${requestSkill.description} Returns once it has ended or waits for an answer.` },
  start: { description: "Starts a request in words or a playbook, and returns its run's id at once. For long work." },
  status: {
    description: "Gives a run's status, its steps, what it waits for, and its response once it has ended.",
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  answer: {
    description: "Answers a question of a run, or approves a call that its model planned, and lets the run go on.",
  },
  retry: {
    description:
      "Does what is left of a run that failed or was canceled, in a linked run that adopts what was done. Use it rather than the same request again.",
  },
  cancel: {
    description:
      "Stops a run that has not ended. A call that was already sent may still take effect, and if nobody knows whether it did, the run waits for a person to say. What was done stays done, unless the run's playbook gives an undo for it, which is then run. The result says how the run stands.",
    annotations: { destructiveHint: true, idempotentHint: true },
  },
};

function schemaOf(schema: z.ZodType): Tool["inputSchema"] {
  const { $schema: _, ...rest } = z.toJSONSchema(schema);
  return rest as Tool["inputSchema"];
}

export interface Catalogue {
  tools: Tool[];
  /** By the name of its tool. */
  playbooks: Map<string, Playbook>;
  /** Own tools that are not offered. */
  withheld: string[];
}

/** Model providers take fewer names than MCP does, so a playbook's name is cut down to those. */
function toolNameOf(playbook: string, isTaken: (name: string) => boolean): string {
  const plain = playbook.replace(/[^\w-]+/g, "_").slice(0, 48);
  let name = plain;
  for (let count = 1; isTaken(name); count++) name = `${plain}_playbook${count > 1 ? count : ""}`;
  return name;
}

export function playbookTools(all: readonly Playbook[]): Map<string, Playbook> {
  const playbooks = new Map<string, Playbook>();
  const isTaken = (name: string): boolean => Object.hasOwn(ownTools, name) || playbooks.has(name);
  for (const playbook of all) playbooks.set(toolNameOf(playbook.name, isTaken), playbook);
  return playbooks;
}

export const takesKey = ({ plan }: Playbook): boolean => !Object.hasOwn(plan.inputs ?? {}, "idempotencyKey");

/** A tool has the same name for every user, and is listed to those who could run it. */
export function catalogueOf(settings: Settings, user: string): Catalogue {
  const listed = new Set(playbooksFor(settings, user));
  const outputSchema = schemaOf(reportSchema);
  // A request in words would be planned outside the session's rules, and its caller could approve it.
  const withheld = settings.gateway.length > 0 ? ["request", "start"] : [];
  const tools = Object.entries(ownTools)
    .filter(([name]) => !withheld.includes(name))
    .map(
      ([name, tool]): Tool => ({ name, ...tool, inputSchema: schemaOf(ownArguments[name as OwnTool]), outputSchema }),
    );
  const playbooks = playbookTools(settings.playbooks);
  const key = schemaOf(z.object({ idempotencyKey })).properties;
  for (const [name, playbook] of playbooks) {
    const { properties, required } = inputsOf(playbook);
    const inputSchema = {
      type: "object",
      properties: { ...key, ...properties },
      required,
      additionalProperties: false,
    } as const;
    if (listed.has(playbook))
      tools.push({ name, description: descriptionOf(playbook), inputSchema, outputSchema } as Tool);
  }
  return { tools: masked(tools), playbooks, withheld };
}
