// Prints what `verify` found, and how far that reaches.
import type { PropertyReport } from "../logic/report.ts";
import type { Proof } from "../verify/kernel.ts";
import { cleanLine, paint, print, printProblems, table } from "./output.ts";
import { formatDetails, formatSummary, formatVerdicts, paintVerdict } from "./report.ts";

const list = (title: string, lines: readonly string[]): string =>
  lines.length > 0 ? [paint("bold", title), ...lines.map((line) => `  ${line}`)].join("\n") : "";

function reachOf({ explored, composed, assumed }: Proof): string[] {
  const width = Math.max(...explored.map(({ states }) => states.toLocaleString("en-US").length));
  const rows = explored.map(({ name, about, states, partial }) => [
    cleanLine(name),
    `${states.toLocaleString("en-US").padStart(width)} states`,
    partial ? paint("yellow", "cut short by the state limit") : about,
  ]);
  return [
    list("Explored whole", table(rows).split("\n")),
    list("Follows by composition", composed),
    list("Assumed", assumed),
  ];
}

function printParts(parts: readonly string[], { problems }: Proof): void {
  print(parts.filter(Boolean).join("\n\n"));
  printProblems(problems);
}

const placed = (property: PropertyReport): PropertyReport => ({
  ...property,
  plan: `on the shape "${property.plan}" is`,
});

export function printKernelProof(proof: Proof, closing = ""): void {
  const rows = formatVerdicts(proof.properties.map(({ plan: _, ...property }) => property));
  const { properties, contract = [] } = proof;
  const clauses = list(
    "The kernel's contract",
    formatVerdicts(contract.map(({ plan: _, ...clause }) => clause)).split("\n"),
  );
  const broken = contract.filter(({ verdict }) => verdict === "violated").map(({ id }) => id);
  const summary = formatSummary(proof) + (broken.length > 0 ? ` The contract is broken: ${broken.join(", ")}.` : "");
  printParts(
    [
      rows,
      clauses,
      ...[...properties, ...contract].map(placed).map(formatDetails),
      ...reachOf(proof),
      summary,
      closing,
    ],
    proof,
  );
}

/** For plans, what is in order takes a line for each verdict, and the rest is told in full. */
export function printPlansProof(proof: Proof): void {
  const plans = [...new Set(proof.properties.map(({ plan }) => plan))];
  const parts = plans.flatMap((plan) => {
    const own = proof.properties.filter((property) => property.plan === plan);
    const verdicts = [...new Set(own.map(({ verdict }) => verdict))];
    const idsOf = (verdict: string): string =>
      [...new Set(own.filter((one) => one.verdict === verdict).map(({ id }) => (/\s/.test(id) ? `"${id}"` : id)))].join(
        " ",
      );
    const lines = table(verdicts.map((verdict) => [paintVerdict(verdict), cleanLine(idsOf(verdict))])).split("\n");
    // A refusal's cause is printed below, with its place.
    const told = ({ plan: _, step, explanation, ...property }: PropertyReport): PropertyReport => ({
      ...property,
      step: step && `at step "${step}" is`,
      explanation: property.id === "policy" ? undefined : explanation,
    });
    return [list(`Plan ${cleanLine(plan ?? "")}`, lines), ...own.map(told).map(formatDetails)];
  });
  printParts([...parts, ...reachOf(proof), formatSummary(proof)], proof);
}
