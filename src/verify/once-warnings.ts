// What `verify PLAN` points out about business keys. Neither warning fails a plan.
import type { CapabilityLookup } from "../common/capability.ts";
import { canonical, isObject, type Json } from "../common/json.ts";
import type { PropertyReport } from "../logic/report.ts";
import { allSteps, loopAround, nameIn, type Placed } from "../plan/blocks.ts";
import { expressionsOf, parseBare, parseTemplate, visitTemplates } from "../plan/expression/template.ts";
import type { Plan, Rule } from "../plan/types.ts";
import { binds, labelOf } from "../policy/match.ts";
import { keyText } from "../policy/once.ts";

const warning = (formula: string, step: string, explanation: string): PropertyReport => ({
  id: "once",
  formula,
  verdict: "possible",
  step,
  explanation,
});

/** A path that goes on into a template gives the whole template. */
function writtenAt(value: Json | undefined, [name, ...rest]: readonly unknown[]): Json | undefined {
  return name === undefined || !isObject(value) ? value : writtenAt(value[String(name)], rest);
}

/** The parts of a step's `with` that a key is made of, as written. Nothing if they cannot be told apart. */
function writtenKey({ step }: Placed, source: string): { text: string; roots: Set<string> } | undefined {
  const expression = parseBare(source);
  const read = expression.references.filter(({ root }) => root === "args");
  const parts = read.map(({ path }) => writtenAt(step.with, path) ?? null);
  if (!isObject(step.with) || parts.includes(null)) return undefined;
  const roots = new Set<string>();
  const spelt: string[] = [];
  visitTemplates(parts, [], (template) => {
    for (const { references, source } of expressionsOf(parseTemplate(template))) {
      for (const { root } of references) roots.add(root);
      spelt.push(source);
    }
  });
  const isField = /^args(\.\w+)+$/.test(expression.source.trim());
  const text = isField ? keyText(parts[0] as Json) : canonical([expression.source, parts]);
  const perCall = expression.references.some(({ root }) => root === "call") ? step.call : "";
  return { text: (spelt.length > 0 ? text.replace(/\s/g, "") : text) + perCall, roots };
}

function sharedKeys(writes: readonly Placed[], rules: readonly Rule[]): PropertyReport[] {
  const reports: PropertyReport[] = [];
  const claimants = new Map<string, string>();
  for (const placed of writes) {
    const { step, block } = placed;
    const name = nameIn(placed);
    const keys = rules.flatMap((rule) => (binds(rule, [step.call]) ? Object.entries(rule.once ?? {}) : []));
    for (const [key, source] of keys) {
      const written = writtenKey(placed, source);
      if (!written) continue;
      const { text, roots } = written;
      const formula = `one step for each ${key}`;
      const loops = step.each !== undefined || loopAround(block) !== undefined;
      const isOwnItem = step.each !== undefined && (roots.has("item") || roots.has("index"));
      if (
        loops &&
        !isOwnItem &&
        (step.each !== undefined || !["item", "index", "steps"].some((root) => roots.has(root)))
      )
        reports.push(
          warning(
            formula,
            name,
            `Every item of step "${name}" claims the same ${key}, so at most one is sent. Make the key from the item.`,
          ),
        );
      // An expression means the same only within one block, and `item` only within one loop.
      const where = roots.size === 0 ? "" : `${block.prefix} ${isOwnItem ? canonical(step.each as Json) : ""}`;
      const signature = canonical([key, text, where]);
      const first = claimants.get(signature) ?? name;
      claimants.set(signature, first);
      if (first === name) continue;
      const explanation = `Steps "${first}" and "${name}" claim the same ${key}. If both run, the later one is refused, or takes the other's result if it is the same call. For two effects on one ${key}, give their rules' keys different names.`;
      reports.push(warning(formula, name, explanation));
    }
  }
  return reports;
}

export function onceWarnings(plan: Plan, rules: readonly Rule[], lookup: CapabilityLookup): PropertyReport[] {
  const writes = [...allSteps(plan)].filter(({ step }) => (lookup(step.call)?.effect ?? "read") !== "read");
  const told = new Set<string>();
  const unkeyed = writes.flatMap((placed) => {
    const { call } = placed.step;
    const binding = rules.filter((rule) => binds(rule, [call]));
    const guard = binding.find(({ total, approve }) => total || approve);
    const { effect, repeatable } = lookup(call) ?? {};
    if (!guard || binding.some(({ once }) => once) || effect !== "write" || repeatable || told.has(call)) return [];
    told.add(call);
    const explanation = `${call} ${guard.total ? "has a total" : "needs approval"} under ${labelOf(guard, rules)}, but has no once rule. Two starts that are both at work, or a new start after one has completed, would each send it. Name what must happen only once, as in { call: ${call}, once: { invoice: args.invoice } }.`;
    return warning(`a once rule for ${call}`, nameIn(placed), explanation);
  });
  return [...unkeyed, ...sharedKeys(writes, rules)];
}
