// SARIF 2.1.0, the format that code-scanning services and editors read.
import { createHash } from "node:crypto";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Place } from "../../common/problem.ts";
import { reportLimits } from "../../limits/workflows.ts";
import { preview } from "../../logic/model.ts";
import type { Verdict } from "../../logic/report.ts";
import { type Finding, type Inspection, isPathEvent } from "./types.ts";

/** Scanning services raise an alert for every result, so a verdict that asks for nothing gets none. */
const levels: Partial<Record<Verdict, string>> = { violated: "error", possible: "warning", inconclusive: "warning" };

function uriOf(file: string): string {
  const path = relative(process.cwd(), resolve(file));
  const outside = path.split(sep)[0] === ".." || isAbsolute(path);
  return outside ? pathToFileURL(resolve(file)).href : path.split(sep).map(encodeURIComponent).join("/");
}

/** A viewer would read `[a](b)` as a link and `{0}` as a placeholder. */
const message = (text: string): object => ({ text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") });

function locationOf(file: string, place: Place = {}, name?: string): object {
  const region = { startLine: place.line ?? 1, ...(place.column && { startColumn: place.column }) };
  return {
    physicalLocation: { artifactLocation: { uri: uriOf(place.file ?? file) }, region },
    ...(name && { logicalLocations: [{ name }] }),
  };
}

function flowsOf({ counterexample, place }: Finding, file: string): object {
  const locations = (counterexample?.events ?? []).slice(-reportLimits.pathEvents).map((event) => {
    const step = isPathEvent(event) ? event : { text: typeof event === "string" ? event : preview(event) };
    return { location: { ...locationOf(file, step.place ?? place, step.node), message: message(step.text) } };
  });
  return locations.length > 0 ? { codeFlows: [{ threadFlows: [{ locations }] }] } : {};
}

function resultOf(finding: Finding, ruleIndex: number, file: string): object {
  const { id, verdict, formula, plan, step, explanation = `${formula} is ${verdict}.`, remedy, place } = finding;
  // Without the line, an alert stays the same one when its node moves in the file.
  const identity = JSON.stringify([uriOf(file), id, plan, step]);
  return {
    ruleId: id,
    ruleIndex,
    level: levels[verdict],
    message: message(remedy ? `${explanation} Fix: ${remedy}` : explanation),
    locations: [locationOf(file, place, step)],
    ...flowsOf(finding, file),
    partialFingerprints: { "finding/v1": createHash("sha256").update(identity).digest("hex") },
    properties: { verdict, formula },
  };
}

export function toSarif(report: Inspection, file: string, version: string): object {
  const firsts = new Map(report.properties.toReversed().map((finding) => [finding.id, finding]));
  const ids = [...new Set(report.properties.map(({ id }) => id))];
  const rules = ids.map((id) => {
    const { title, formula } = firsts.get(id) as Finding;
    return { id, shortDescription: message(title ?? formula) };
  });
  const results = report.properties
    .filter(({ verdict }) => levels[verdict])
    .map((finding) => resultOf(finding, ids.indexOf(finding.id), file));
  const toolExecutionNotifications = report.problems.map(({ code, cause, remedy }) => ({
    descriptor: { id: code },
    level: "warning",
    message: message(`${cause} ${remedy}`),
  }));
  const verdicts = report.properties.map(({ id, step, verdict }) => ({ id, step, verdict }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "hostproof", version, rules } },
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results,
        properties: { verdicts },
      },
    ],
  };
}
