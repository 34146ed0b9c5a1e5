// The formulas that the gateway can enforce. It sees no plan, and can only refuse a call. So a formula must come down to
// clauses that hold at every moment, and that nothing but the sending of a call can break.
import { gatewayLimits } from "../limits/gateway.ts";
import { type Atom, type Formula, isUniversal, linearReading, not, or } from "../logic/formula.ts";
import { readRuleFormula } from "./formula.ts";

/** While all of `given` are true, one of `needs` is. */
export interface Clause {
  given: Atom[];
  needs: Atom[];
}

interface Reading {
  clauses: Clause[];
  /** `all` of it speaks of every later moment too, or `some` of it does. */
  lasts: "none" | "some" | "all";
}

/** Once false, it stays so. */
const onlyFalls = ({ clauses }: Reading): boolean =>
  clauses.every(({ given, needs }) => needs.length === 0 && given.every(({ name }) => name !== "running"));

/** Once true, it stays so. */
const onlyRises = ({ clauses, lasts }: Reading, names = ["invoked", "completed"]): boolean =>
  lasts === "none" && clauses.every(({ given, needs }) => !given[0] && needs.every(({ name }) => names.includes(name)));

function lastingOf(parts: Reading[]): Reading["lasts"] {
  if (parts.every(({ lasts }) => lasts === "all")) return "all";
  return parts.every(({ lasts }) => lasts === "none") ? "none" : "some";
}

function either(parts: Reading[]): Reading | undefined {
  // `p || G q` at every moment is `p || q` at every moment, if p cannot come true again.
  if (parts.some((part) => part.lasts !== "none" && !parts.every((other) => other === part || onlyFalls(other))))
    return undefined;
  let clauses: Clause[] = [{ given: [], needs: [] }];
  for (const part of parts) {
    clauses = clauses.flatMap((a) =>
      part.clauses.map((b) => ({ given: [...a.given, ...b.given], needs: [...a.needs, ...b.needs] })),
    );
    if (clauses.length > gatewayLimits.clauses) return undefined;
  }
  return { clauses, lasts: lastingOf(parts) };
}

function join(formulas: readonly Formula[], positive: boolean, isAnd: boolean): Reading | undefined {
  const parts = formulas.flatMap((formula) => read(formula, positive) ?? []);
  if (parts.length < formulas.length) return undefined;
  return isAnd ? { clauses: parts.flatMap(({ clauses }) => clauses), lasts: lastingOf(parts) } : either(parts);
}

const always = (reading: Reading | undefined): Reading | undefined => reading && { ...reading, lasts: "all" };

/** `holds` until `ends`, if that ever comes. */
function unless(holds: Formula, ends: Formula, names?: string[]): Reading | undefined {
  const end = read(ends, true);
  return end && onlyRises(end, names) ? always(read(or(holds, ends), true)) : undefined;
}

function read(formula: Formula, positive: boolean): Reading | undefined {
  switch (formula.kind) {
    case "atom":
      return { clauses: [positive ? { given: [], needs: [formula] } : { given: [formula], needs: [] }], lasts: "none" };
    case "constant":
      return { clauses: formula.value === positive ? [] : [{ given: [], needs: [] }], lasts: "none" };
    case "not":
      return read(formula.of, !positive);
    case "and":
    case "or":
      return join(formula.parts, positive, (formula.kind === "and") === positive);
    case "implies":
      return join([not(formula.left), formula.right], positive, !positive);
    case "G":
    case "F":
      return (formula.kind === "G") === positive ? always(read(formula.of, positive)) : undefined;
    case "W":
      return positive ? unless(formula.left, formula.right) : undefined;
    case "U":
      // This also binds the moment at which it ends, which changes nothing if a completion ends it and a sending breaks it.
      return !positive && formula.right.kind === "atom" && formula.right.name === "invoked"
        ? unless(not(formula.right), not(formula.left), ["completed"])
        : undefined;
    default:
      return undefined;
  }
}

/** The end of a call cannot be refused. And a claim guards against one other atom, which for `running` must be known. */
const isEnforceable = ({ given, needs }: Clause): boolean =>
  given.length > 0 &&
  needs.every(({ name }) => name !== "running") &&
  (given.length <= 2 || given.filter(({ name }) => name === "running").length <= 1);

const known = new Map<string, Clause[] | undefined>();

/** Nothing if the gateway cannot enforce it. */
export function clausesOf(text: string): Clause[] | undefined {
  if (!known.has(text)) {
    const formula = readRuleFormula(text);
    const reading = isUniversal(formula) ? read(linearReading(formula), true) : undefined;
    known.set(text, reading?.lasts === "all" && reading.clauses.every(isEnforceable) ? reading.clauses : undefined);
  }
  return known.get(text);
}
