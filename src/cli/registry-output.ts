import { entityOf } from "../common/capability.ts";
import { describeProblem, type Problem } from "../common/problem.ts";
import type { CapabilityReport, Listing, Status } from "../registry/types.ts";
import { clean, cleanLine, note, paint, print, type Style, table } from "./output.ts";

const colors: Record<Status, Style> = {
  valid: "green",
  quarantined: "red",
  unreachable: "yellow",
  disabled: "dim",
  unchecked: "dim",
};
const summaryChars = 70;

function summary(description: string): string {
  const chars = [...cleanLine(description)];
  return chars.length > summaryChars ? `${chars.slice(0, summaryChars - 3).join("")}...` : chars.join("");
}

export function printCapabilities(capabilities: readonly CapabilityReport[]): void {
  const rows = capabilities.map(({ id, effect, status, description }) => [
    cleanLine(id),
    effect,
    paint(colors[status], status),
    summary(description),
  ]);
  print(table([["CAPABILITY", "EFFECT", "STATUS", "DESCRIPTION"], ...rows]));
}

export function printDiff(heading: string, diff: string): void {
  print(paint("bold", cleanLine(heading)));
  for (const line of clean(diff).split("\n")) {
    print(`  ${paint(line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim", line)}`);
  }
}

const printProblem = (problem: Problem): void => print(`\n${cleanLine(describeProblem(problem))}`);

/** The entities and what is wrong with any of them. `every` adds the table of capabilities. */
export function printListing({ entities, capabilities }: Listing, every: boolean): void {
  if (entities.length === 0) {
    note("No entity is configured. Add one with `hostproof registry add`, or run `hostproof init`.");
    return;
  }
  const rows = entities.map(({ name, protocol, status }) => {
    const own = capabilities.filter(({ id }) => entityOf(id) === name);
    const held = own.filter((capability) => capability.status === "quarantined").length;
    return [
      cleanLine(name),
      protocol,
      paint(colors[status], status),
      `${own.length}${held > 0 ? ` (${held} quarantined)` : ""}`,
    ];
  });
  print(table([["ENTITY", "PROTOCOL", "STATUS", "CAPABILITIES"], ...rows]));
  if (every && capabilities.length > 0) {
    print();
    printCapabilities(capabilities);
  }
  for (const { problems } of entities) problems.forEach(printProblem);
  for (const { id, problems = [], diff } of capabilities) {
    problems.forEach(printProblem);
    if (diff) printDiff(id, diff);
  }
}
