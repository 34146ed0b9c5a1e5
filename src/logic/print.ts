import { unreachable } from "../common/problem.ts";
import type { Atom, Formula } from "./formula.ts";

const signs = { and: "&&", or: "||", implies: "->", iff: "<->", U: "U", R: "R", W: "W" };

/** Text that parses back to the same formula. Infix operators inside one another always get brackets. */
export function printFormula(formula: Formula): string {
  switch (formula.kind) {
    case "constant":
      return String(formula.value);
    case "atom":
      return printAtom(formula, "=");
    case "not":
      return formula.of.kind === "atom" && formula.of.compared
        ? printAtom(formula.of, "!=")
        : `!${operand(formula.of)}`;
    case "and":
    case "or":
      if (formula.parts.length === 0) return String(formula.kind === "and");
      return formula.parts.map(operand).join(` ${signs[formula.kind]} `);
    case "AU":
    case "EU":
      return `${formula.kind[0]}[${operand(formula.left)} U ${operand(formula.right)}]`;
    case "implies":
    case "iff":
    case "U":
    case "R":
    case "W":
      return `${operand(formula.left)} ${signs[formula.kind]} ${operand(formula.right)}`;
    default:
      return "of" in formula ? `${formula.kind}(${printFormula(formula.of)})` : unreachable(formula);
  }
}

const operand = (formula: Formula): string =>
  formula.kind in signs ? `(${printFormula(formula)})` : printFormula(formula);

function printAtom({ name, args, compared }: Atom, sign: string): string {
  const quoted = args.map((arg) => JSON.stringify(arg));
  if (compared) return `${name} ${sign} ${args.every((arg) => /^\w+$/.test(arg)) ? args.join() : quoted.join()}`;
  return args.length === 0 ? name : `${name}(${quoted.join(", ")})`;
}
