import { z } from "zod";
import { durationPattern } from "../common/duration.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { checkNames, explainError } from "../plan/expression/explain.ts";
import { parseBare } from "../plan/expression/template.ts";
import type { Locate, Rule } from "../plan/types.ts";
import { patternsInFormula, readRuleFormula } from "./formula.ts";
import { listed } from "./match.ts";

const pattern = z.string().regex(/[/*]/, "a capability is written entity/name, and all of an entity's entity/*");
const patterns = z.union([pattern, z.array(pattern).min(1)]);
const per = z
  .enum(["run", "day"])
  .optional()
  .describe("What is counted together: one run (the default) or one UTC day.");
const by = z.string().optional().describe("CEL whose value splits the count, such as args.to or user.");

export const ruleSchema = z
  .strictObject({
    name: z.string().min(1).optional().describe("What messages call the rule."),
    call: patterns.optional().describe("The capabilities that the rule binds. * stands for any characters."),
    precededBy: patterns.optional().describe("Capabilities that must each have completed earlier in the request."),
    require: z.string().optional().describe("A CEL condition over args that every call must meet."),
    approve: z
      .union([
        z.boolean(),
        z.strictObject({
          if: z.string().optional().describe("A CEL condition over args. Without it, every call needs approval."),
          by: z
            .union([z.string(), z.array(z.string()).min(1)])
            .optional()
            .describe("Who may approve, as in [ann, group:finance]."),
          notRequester: z.boolean().optional().describe("Whoever made the request may not approve."),
        }),
      ])
      .optional()
      .describe("A person must approve the call."),
    origin: z
      .record(z.string().min(1), z.array(z.string()).min(1))
      .optional()
      .describe("For each argument (a dotted path), where it may come from: user, request, model or a capability."),
    steered: z
      .enum(["allow", "ask", "deny"])
      .optional()
      .describe("For a call that outside text steered. allow: --yes covers it. ask and deny bind written plans too."),
    total: z
      .strictObject({
        of: z.string().describe("CEL that gives a call's amount, such as args.amount."),
        atMost: z.number().min(0).describe("The most that the amounts may add up to."),
        per,
        by,
      })
      .optional()
      .describe("Limits the sum of an amount over calls."),
    once: z
      .record(z.string().regex(/^[^=\s]+$/, "a key's name has no space or ="), z.string())
      .optional()
      .describe("Business keys, each a name and CEL over args. A key takes effect at most once, across all runs."),
    for: z
      .string()
      .regex(durationPattern, "a duration is written like 90m, 24h or 400d")
      .optional()
      .describe("How long a key of once holds after its call. Default: for ever."),
    atMost: z.int().min(0).optional().describe("The most calls allowed."),
    per,
    by,
    deny: z.boolean().optional().describe("Refuses every call."),
    allow: z
      .union([pattern, z.array(pattern)])
      .optional()
      .describe("Denies every external call but these."),
    neverTogether: z.array(pattern).min(2).optional().describe("No request may call two different ones of these."),
    formula: z.string().min(1).optional().describe("A CTL or LTL formula over invoked, running and completed."),
  })
  .describe("One rule of the policy.");

/** What a rule's expressions can read. */
export const ruleVariables = ["args", "call", "user", "run"];

const callForms = ["precededBy", "require", "approve", "origin", "steered", "total", "once", "atMost", "deny"] as const;
const wholeForms = ["allow", "neverTogether", "formula"] as const;
const authors = ["user", "request", "model"];

const isPattern = (origin: string): boolean => /[/*]/.test(origin);

/** Every capability pattern that a rule names. */
export function patternsOf(rule: Rule): string[] {
  const origins = Object.values(rule.origin ?? {})
    .flat()
    .filter(isPattern);
  const inFormula = rule.formula === undefined ? [] : patternsInFormula(rule.formula);
  return [...new Set([rule.call, rule.precededBy, rule.allow, rule.neverTogether, origins, inFormula].flatMap(listed))];
}

type Finding = [path: (string | number)[], cause: string, remedy: string];

function* checkForm(rule: Rule): Generator<Finding> {
  const [bound] = callForms.filter((form) => rule[form] !== undefined);
  const [whole] = wholeForms.filter((form) => rule[form] !== undefined);
  if (!bound && !whole) {
    yield [[], "This rule demands nothing.", `Add one of: ${[...callForms, ...wholeForms].join(", ")}.`];
  } else if (whole && (bound || rule.call !== undefined)) {
    yield [
      [whole],
      `${whole} binds the whole request, so it takes no ${bound ?? "call"}.`,
      "Give it a rule of its own.",
    ];
  } else if (bound && rule.call === undefined) {
    yield [[bound], `This rule has ${bound} but no call.`, 'Name what it binds, as in call: bank/transfer, or "*".'];
  }
  for (const key of ["per", "by"] as const) {
    if (rule[key] === undefined || rule.atMost !== undefined) continue;
    const home = rule.total ? "total" : key === "by" && rule.approve ? "approve" : undefined;
    yield [
      [key],
      `${key} here goes with atMost, which this rule lacks.`,
      home ? `Move it inside ${home}.` : "Remove it.",
    ];
  }
  if (rule.for !== undefined && !rule.once) yield [["for"], "for goes with once, which this rule lacks.", "Remove it."];
  if (rule.once && Object.keys(rule.once).length === 0)
    yield [["once"], "once names no key.", "Give a name and an expression, as in once: { invoice: args.invoice }."];
  if (rule.neverTogether && new Set(rule.neverTogether).size < rule.neverTogether.length) {
    yield [["neverTogether"], "neverTogether names one capability twice.", "To allow one call only, use atMost: 1."];
  }
  for (const [path, origins] of Object.entries(rule.origin ?? {})) {
    if (path.startsWith("args.")) yield [["origin", path], "A path under origin starts inside args.", 'Drop "args.".'];
    for (const origin of origins.filter((name) => !isPattern(name) && !authors.includes(name))) {
      const remedy = `Write user, request, model, or a capability such as ${origin}/*.${didYouMean(origin, authors)}`;
      yield [["origin", path], `"${origin}" is not an origin.`, remedy];
    }
  }
}

function checkFormula(text: string): Problem[] {
  try {
    readRuleFormula(text);
    return [];
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error;
    // The problem is placed in the config, so its place within the formula goes in words.
    return error.problems.map(({ code, cause, remedy, line = 1, column }) => {
      const where = column === undefined ? "" : `, at ${line > 1 ? `line ${line}, ` : ""}character ${column}`;
      return { code, cause: `In the formula of this rule${where}: ${cause}`, remedy };
    });
  }
}

function expressionsIn({
  require,
  approve,
  total,
  once = {},
  atMost,
  by,
}: Rule): [path: string[], source: string | undefined][] {
  return [
    [["require"], require],
    [["approve", "if"], typeof approve === "object" ? approve.if : undefined],
    [["total", "of"], total?.of],
    [["total", "by"], total?.by],
    ...Object.entries(once).map(([name, source]): [string[], string] => [["once", name], source]),
    [["by"], atMost === undefined ? undefined : by],
  ];
}

/** What the shape cannot tell. `locate` is given paths that start at the rule's position in the list. */
export function checkRules(rules: readonly Rule[], locate?: Locate): Problem[] {
  const problems: Problem[] = [];
  for (const [index, rule] of rules.entries()) {
    for (const [path, cause, remedy] of checkForm(rule)) {
      problems.push({ code: "POLICY_RULE", cause, remedy, ...locate?.([index, ...path]) });
    }
    for (const problem of rule.formula === undefined ? [] : checkFormula(rule.formula)) {
      problems.push({ ...problem, ...locate?.([index, "formula"]) });
    }
    for (const [path, source] of expressionsIn(rule)) {
      try {
        if (source !== undefined) checkNames(parseBare(source), ruleVariables);
      } catch (error) {
        const problem = explainError("POLICY_EXPRESSION", `In "${path.join(".")}" of this rule`, error, "is not valid");
        problems.push({ ...problem, ...locate?.([index, ...path]) });
      }
    }
  }
  return problems;
}
