// A playbook as a caller sees it.
import type { JsonObject } from "../../common/json.ts";
import { inputSchema } from "../../plan/inputs.ts";
import type { Playbook } from "../../plan/types.ts";

export const requestSkill = {
  name: "request",
  description:
    "Takes a request in words, plans it, checks the plan against this host's policy, and runs it over this host's tools and agents.",
};

export const descriptionOf = ({ name, plan }: Playbook): string => plan.description ?? `Runs the playbook ${name}.`;

const uploadSchema = {
  type: "object",
  properties: { name: { type: "string" }, mimeType: { type: "string" }, base64: { type: "string" } },
  required: ["base64"],
};

export function inputsOf({ plan }: Playbook): { properties: Record<string, JsonObject>; required: string[] } {
  const inputs = Object.entries(plan.inputs ?? {});
  const properties = inputs.map(([name, input]): [string, JsonObject] => {
    if (input.type === "file") {
      const description = [input.description ?? input.ask, "A file."].filter(Boolean).join(" ");
      return [name, { ...uploadSchema, description }];
    }
    // A null default only marks an input as optional, and need not fit its type.
    const described = { ...input, description: input.description ?? input.ask, default: input.default ?? undefined };
    return [name, inputSchema(name, described)];
  });
  return {
    properties: Object.fromEntries(properties),
    required: inputs.filter(([, input]) => input.default === undefined).map(([name]) => name),
  };
}
