import { z } from "zod";
import { planSchema } from "../plan/format.ts";
import { configSchema } from "./schema.ts";

const render = (title: string, schema: z.ZodType): string =>
  // Draft 7 is the newest that every editor's YAML support reads.
  `${JSON.stringify({ title, ...z.toJSONSchema(schema, { target: "draft-7", io: "input" }) }, null, 2)}\n`;

/** The text of each file in schemas/, by name. */
export const jsonSchemas = (): Record<string, string> => ({
  "config.schema.json": render("hostproof config", configSchema),
  "plan.schema.json": render("hostproof plan", planSchema),
});
