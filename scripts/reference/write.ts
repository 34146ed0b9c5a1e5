// `npm run docs`: brings the generated tables of docs/reference up to date.
import { writeFileSync } from "node:fs";
import { currentPages } from "./pages.ts";

for (const { file, text } of currentPages()) writeFileSync(file, text);
