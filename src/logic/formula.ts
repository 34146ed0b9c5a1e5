export type Logic = "ctl" | "ltl";

/** `ready`, `invoked("bank/transfer")` or `state = READY`. The last has the one argument "READY" and is `compared`. */
export interface Atom {
  kind: "atom";
  name: string;
  args: readonly string[];
  compared?: true;
  /** Where it stands in the formula's text, from 1. */
  place?: { line: number; column: number };
}

export type UnaryKind = "not" | "X" | "F" | "G" | "AX" | "EX" | "AF" | "EF" | "AG" | "EG";
export type BinaryKind = "implies" | "iff" | "U" | "R" | "W" | "AU" | "EU";

export type Formula =
  | Atom
  | { kind: "constant"; value: boolean }
  | { kind: UnaryKind; of: Formula }
  | { kind: "and" | "or"; parts: readonly Formula[] }
  | { kind: BinaryKind; left: Formula; right: Formula };

export const truth: Formula = { kind: "constant", value: true };
export const falsity: Formula = { kind: "constant", value: false };
export const not = (of: Formula): Formula => (of.kind === "not" ? of.of : { kind: "not", of });
export const and = (...parts: Formula[]): Formula => ({ kind: "and", parts });
export const or = (...parts: Formula[]): Formula => ({ kind: "or", parts });

export function childrenOf(formula: Formula): readonly Formula[] {
  if ("of" in formula) return [formula.of];
  if ("parts" in formula) return formula.parts;
  return "left" in formula ? [formula.left, formula.right] : [];
}

export function mapChildren(formula: Formula, change: (child: Formula, index: number) => Formula): Formula {
  if ("of" in formula) return { kind: formula.kind, of: change(formula.of, 0) };
  if ("parts" in formula) return { kind: formula.kind, parts: formula.parts.map(change) };
  if ("left" in formula) return { kind: formula.kind, left: change(formula.left, 0), right: change(formula.right, 1) };
  return formula;
}

/** Instantiates a template: each atom becomes the formula that `change` gives. */
export function mapAtoms(formula: Formula, change: (atom: Atom) => Formula): Formula {
  return formula.kind === "atom" ? change(formula) : mapChildren(formula, (child) => mapAtoms(child, change));
}

export const atomKey = ({ name, args, compared }: Atom): string => JSON.stringify([name, compared ?? false, args]);

/** The distinct atoms, in order of first appearance. */
export function atomsOf(...formulas: Formula[]): Atom[] {
  const found = new Map<string, Atom>();
  const visit = (formula: Formula): void => {
    if (formula.kind === "atom" && !found.has(atomKey(formula))) found.set(atomKey(formula), formula);
    childrenOf(formula).forEach(visit);
  };
  formulas.forEach(visit);
  return [...found.values()];
}

/** The value of a formula about a single state. */
export function isTrue(formula: Formula, truthOf: (atom: Atom) => boolean): boolean {
  const test = (part: Formula): boolean => isTrue(part, truthOf);
  if (formula.kind === "atom") return truthOf(formula);
  if (formula.kind === "constant") return formula.value;
  if ("of" in formula) return !test(formula.of);
  if ("parts" in formula) return formula.kind === "and" ? formula.parts.every(test) : formula.parts.some(test);
  const [left, right] = [test(formula.left), test(formula.right)];
  return formula.kind === "iff" ? left === right : !left || right;
}

/** The logic that an operator belongs to; none for those that both have. */
export function logicOfKind(kind: string): Logic | undefined {
  if (/^[AE][XFGU]$/.test(kind)) return "ctl";
  return /^[XFGURW]$/.test(kind) ? "ltl" : undefined;
}

/** None for a formula about a single state. */
export function logicOf(formula: Formula): Logic | undefined {
  let logic = logicOfKind(formula.kind);
  for (const child of childrenOf(formula)) logic ??= logicOf(child);
  return logic;
}

/** Whether a CTL formula speaks only of all paths, once negations are pushed inward. LTL always does. */
export function isUniversal(formula: Formula, positive = true): boolean {
  const { kind } = formula;
  if (logicOfKind(kind) === "ctl" && kind.startsWith("A") !== positive) return false;
  if (kind === "iff") return logicOf(formula) !== "ctl";
  return childrenOf(formula).every((child, index) => isUniversal(child, positive !== negates(formula, index)));
}

const negates = ({ kind }: Formula, index: number): boolean => kind === "not" || (kind === "implies" && index === 0);

/** A CTL formula without its path quantifiers: what it says of one path. */
export function linearReading(formula: Formula): Formula {
  const linear = mapChildren(formula, linearReading);
  return logicOfKind(formula.kind) === "ctl" ? ({ ...linear, kind: formula.kind.slice(1) } as Formula) : linear;
}

export interface Implication {
  kind: "implies";
  left: Formula;
  right: Formula;
}

/** The implications that the formula asserts, as opposed to those it assumes or denies. Their left sides are its triggers. */
export function implicationsOf(formula: Formula, positive = true): Implication[] {
  if (formula.kind === "iff") return [];
  const inner = childrenOf(formula).flatMap((child, index) =>
    implicationsOf(child, positive !== negates(formula, index)),
  );
  return formula.kind === "implies" && positive ? [formula as Implication, ...inner] : inner;
}

/** The formula with `p -> q` turned into `!p`, for each one given. If that holds, no `q` was ever put to the test. */
export function withoutConsequents(formula: Formula, implications: readonly Formula[]): Formula {
  if (formula.kind === "implies" && implications.includes(formula)) return not(formula.left);
  return mapChildren(formula, (child) => withoutConsequents(child, implications));
}
