import type { Capability } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import { eventLimits } from "../limits/plan.ts";

export const isHostCall = (id: string): boolean => id.startsWith("host/");

/** It sends nothing, and holds no slot, process or worker while it waits. */
export const isHostWait = (id: string): boolean => id === "host/sleep" || id === "host/event";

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

export const eventNamePattern = /^[A-Za-z0-9][A-Za-z0-9_.:-]{0,99}$/;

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
  hostStep(
    "sleep",
    "Waits for a time, or until a time. Give one of the two.",
    takes(
      {
        for: { type: "string", description: "How long, such as 30s, 5m, 6h or 2d." },
        until: { type: "string", description: "A timestamp with its zone, such as 2030-01-31T09:00:00Z." },
      },
      [],
    ),
  ),
  hostStep(
    "event",
    "Waits for an event from outside. The output is the event's data.",
    takes(
      {
        name: { type: "string", pattern: eventNamePattern.source, description: "The kind of event, such as signed." },
        key: {
          type: ["string", "number"],
          minLength: 1,
          maxLength: eventLimits.keyChars,
          description: "Which one, such as an order's id. It is compared as text.",
        },
      },
      ["name", "key"],
    ),
  ),
]);
