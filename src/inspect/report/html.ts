// One page that holds its script, style and data, and may load nothing.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { pageOf } from "./page.ts";
import type { Inspection, Subject } from "./types.ts";

function built(name: string): string {
  const root = dirname(createRequire(import.meta.url).resolve("hostproof/package.json"));
  try {
    return readFileSync(join(root, "dist", "console", "report", name), "utf8");
  } catch (error) {
    const cause = `The report's page is not built: ${messageOf(error)}.`;
    throw new ProblemError({ code: "NOT_BUILT", cause, remedy: "Run `npm run build`." });
  }
}

const escaped = (text: string): string => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function toHtml(report: Inspection, subject: Subject): string {
  const page = pageOf(report, subject);
  // An HTML parser would end the script at the first, and change a NUL. In the bundle they stand only inside strings.
  const script = built("report.js")
    .replace(/<(?=\/script|!--)/gi, "\\x3c")
    .replaceAll("\0", "\\x00")
    .replaceAll("\r", "");
  const hash = createHash("sha256").update(script).digest("base64");
  const rows = page.entries.map(({ id, step, verdict, title, formula, explanation, remedy }) =>
    [id, step, verdict, explanation ?? title ?? formula, remedy].map((cell = "") => `<td>${escaped(cell)}`).join(""),
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${hash}'">
<title>${escaped(report.source ?? subject.file)} · hostproof</title>
<link rel="icon" href="data:,">
<style>${built("report.css")}</style>
<div id="root"></div>
<noscript><table>${rows.map((row) => `<tr>${row}`).join("\n")}</table></noscript>
<script type="application/json" id="page">${JSON.stringify(page).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
<template id="licenses">${escaped(built("licenses.md"))}</template>
</html>
`;
}
