// Writes schemas/ from the zod schemas. Run `npm run build` first.
import { mkdirSync, writeFileSync } from "node:fs";
import { jsonSchemas } from "../dist/src/config/json-schemas.js";

const folder = new URL("../schemas/", import.meta.url);
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(jsonSchemas())) writeFileSync(new URL(name, folder), text);
