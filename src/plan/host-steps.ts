import type { Capability } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";

export const isHostCall = (id: string): boolean => id.startsWith("host/");

function hostStep(name: string, description: string, inputSchema: JsonObject): [string, Capability] {
  const id = `host/${name}`;
  return [id, { id, entity: "host", name, protocol: "host", effect: "read", description, inputSchema }];
}

const takes = (properties: JsonObject, required: string[]): JsonObject => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const text = { description: "The material to work from. Anything but text is written as JSON." };

/** The steps that the host runs itself. */
export const hostCapabilities: ReadonlyMap<string, Capability> = new Map([
  hostStep("value", "Returns its arguments. Use it to compute or name values.", { type: "object" }),
  hostStep(
    "extract",
    "Has the model pull data out of text. The output has the shape of the given schema.",
    takes(
      {
        text,
        schema: { type: "object", description: "The JSON Schema of the output." },
        instructions: { type: "string", description: "What to look for." },
      },
      ["text", "schema"],
    ),
  ),
  hostStep(
    "generate",
    "Has the model write text, such as a summary, a translation or a reply. The output is that text.",
    takes({ text, instructions: { type: "string", description: "What to write." } }, ["instructions"]),
  ),
  hostStep(
    "ask",
    "Asks the user a question. The output is the answer.",
    takes(
      {
        prompt: { type: "string", description: "The question." },
        schema: { type: "object", description: "The JSON Schema of the answer. Without it, the answer is text." },
      },
      ["prompt"],
    ),
  ),
]);
