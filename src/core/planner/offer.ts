// The shortlist: what a prompt offers to call, of all that the user may.
import type { Capability } from "../../common/capability.ts";
import { plannerLimits } from "../../limits/core.ts";
import { callsOfPlan } from "../../plan/blocks.ts";
import { isHostCall } from "../../plan/host-steps.ts";
import { inputSchema as schemaOfInput } from "../../plan/inputs.ts";
import type { Playbook, Rule } from "../../plan/types.ts";
import { shapeOf, signature } from "../model/schemas.ts";
import { clip, estimateTokens, firstSentence, oneLine } from "../model/text.ts";
import { nearestPlaybooks } from "../playbooks.ts";
import type { Catalogue } from "../types.ts";
import { playbookPrefix } from "./draft.ts";
import { companionsOf } from "./policy.ts";

export interface Offer {
  capabilities: Capability[];
  /** A line for each. */
  text: string;
}

/** A description is left out or given whole, never cut in mid-sentence. */
function describe({ id, effect, description, inputSchema, outputSchema }: Capability, isBrief: boolean): string {
  const output = shapeOf(outputSchema);
  const result = output.fields || output.items ? ` -> ${signature(output, false)}` : "";
  const args = shapeOf(inputSchema);
  const some = Number(inputSchema.minProperties) > 0 ? ` (give at least ${inputSchema.minProperties})` : "";
  const about = oneLine(description);
  // A first sentence could lose the warning.
  const said =
    isBrief && !/\bdeprecated\b/i.test(about) ? clip(firstSentence(about), plannerLimits.briefDescriptionChars) : about;
  const call = `${id} ${signature({ ...args, fields: args.fields ?? [] }, !isBrief)}${some}${result}`;
  return `- ${call} [${effect === "read" ? "reads" : "changes"}]: ${said}`;
}

/** As many of the best matches as fit in brief, and of those as many as then fit in full. */
function fitted(ranked: readonly Capability[], tokensMax: number): Offer {
  const lines = new Map<Capability, string>();
  let left = tokensMax;
  for (const isBrief of [true, false]) {
    for (const capability of isBrief ? ranked : lines.keys()) {
      const line = describe(capability, isBrief);
      const cost = estimateTokens(line) - estimateTokens(lines.get(capability) ?? "");
      if (cost > left) continue;
      left -= cost;
      lines.set(capability, line);
    }
  }
  // By name and not by rank, so that the server can reuse the prompt of an earlier request.
  const capabilities = [...lines.keys()].sort((a, b) => (a.id < b.id ? -1 : 1));
  return { capabilities, text: capabilities.map((capability) => lines.get(capability)).join("\n") };
}

/** Nothing if one of its calls cannot be made now. */
function asCapability({ name, plan }: Playbook, catalogue: Catalogue): Capability[] {
  const calls = callsOfPlan(plan).filter((id) => !isHostCall(id));
  const effects = calls.map((id) => catalogue.lookup(id)?.effect);
  if (effects.includes(undefined)) return [];
  const inputs = Object.entries(plan.inputs ?? {});
  const properties = inputs.map(([input, declared]) => [input, schemaOfInput(input, declared)]);
  const required = inputs.flatMap(([input, declared]) => (declared.default === undefined ? [input] : []));
  return [
    {
      id: playbookPrefix + name,
      entity: "host",
      name,
      protocol: "function",
      effect: effects.every((effect) => effect === "read") ? "read" : "write",
      description: plan.description ?? `Calls ${calls.join(", ")}.`,
      inputSchema: { type: "object", properties: Object.fromEntries(properties), required },
    },
  ];
}

interface Wanted {
  query: string;
  /** Ids that are offered whatever the search finds. */
  named: readonly string[];
  /** Offered after the entities' capabilities. */
  playbooks: readonly Playbook[];
  rules: readonly Rule[];
}

export async function shortlist(catalogue: Catalogue, wanted: Wanted, contextTokens: number): Promise<Offer> {
  const tokensMax = Math.min(plannerLimits.capabilityTokens, contextTokens / 4);
  const found = await catalogue.search(wanted.query, Math.ceil(tokensMax / plannerLimits.tokensPerCapability));
  const known = (ids: readonly string[]): Capability[] => ids.flatMap((id) => catalogue.lookup(id) ?? []);
  const all = [...known(wanted.named), ...found].flatMap((one) => [one, ...known(companionsOf(wanted.rules, one.id))]);
  const distinct = [...new Map(all.map((one) => [one.id, one])).values()].filter(({ protocol }) => protocol !== "host");
  const playbooks = nearestPlaybooks(wanted.playbooks, wanted.query).slice(0, plannerLimits.playbooks);
  return fitted([...distinct, ...playbooks.flatMap((playbook) => asCapability(playbook, catalogue))], tokensMax);
}
