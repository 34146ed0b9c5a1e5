import { setOwn } from "../common/document-parts.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { findStep } from "../plan/blocks.ts";
import type { Reference } from "../plan/expression/analyze.ts";
import type { Expression } from "../plan/expression/parse.ts";
import { expressionsOf, isTemplate, parseBare, parseTemplate } from "../plan/expression/template.ts";
import type { Meter } from "../plan/expression/values.ts";
import { isHostCall } from "../plan/host-steps.ts";
import { Renderer, type Traced } from "../plan/render.ts";
import { inputsOfSubPlan } from "../plan/sub-plans.ts";
import type { DagNode, Origin, Plan, PlanStep, Scope, Sourced } from "../plan/types.ts";

/** A call's arguments before the run. `open` names those whose value is not yet known. */
export interface Foreseen {
  args: Traced;
  open: Set<string>;
}

/** What can be worked out before the run: literals, given inputs, and the items of a list made of those. */
export class Foresight {
  readonly #plan: Plan;
  readonly #scope: Scope;
  readonly #meter: Meter;

  constructor(plan: Plan, scope: Scope, meter: Meter) {
    this.#plan = plan;
    this.#scope = scope;
    this.#meter = meter;
  }

  withItem(item: Scope["item"]): Foresight {
    return new Foresight(this.#plan, { ...this.#scope, item }, this.#meter);
  }

  /** The view of the steps within a step. A sub-plan has the inputs that are known by now, and no item. */
  within(node: DagNode): Foresight {
    const { plan } = node.step;
    if (!plan) return this;
    const foreseen = this.arguments(node);
    const originsOf = (name: string): Origin[] => foreseen?.args.parts?.get(name)?.origins ?? [];
    const inputs = foreseen ? inputsOfSubPlan(plan, foreseen.args.value as JsonObject, originsOf).inputs : {};
    for (const name of foreseen?.open ?? []) delete inputs[name];
    return new Foresight(plan, { ...this.#scope, author: plan.author ?? "user", inputs, item: undefined }, this.#meter);
  }

  /** Undefined where only the run can tell. */
  condition(source: PlanStep["if"] = true): boolean | undefined {
    if (typeof source === "boolean") return source;
    return this.#attempt((renderer) => (this.#knows(parseBare(source)) ? renderer.condition(source) : undefined));
  }

  items(each: string | Json[]): Sourced[] | undefined {
    return this.#attempt((renderer) => {
      const isKnown = typeof each === "string" ? this.#knows(parseBare(each)) : this.#knowsAll(each);
      return isKnown ? renderer.items(each) : undefined;
    });
  }

  arguments(node: DagNode): Foreseen | undefined {
    const written = node.step.with ?? {};
    return this.#attempt((renderer) => {
      if (this.#knowsAll(written)) return { args: renderer.arguments(written), open: new Set() };
      if (typeof written === "string") return undefined;
      const open = new Set(Object.keys(written).filter((name) => !this.#knowsAll(written[name] ?? null)));
      return { args: this.#sketch(written, renderer, node), open };
    });
  }

  /** An error here will be the gate's to report, at the step where it happens. */
  #attempt<T>(work: (renderer: Renderer) => T | undefined): T | undefined {
    try {
      return work(new Renderer(this.#scope, this.#meter));
    } catch {
      return undefined;
    }
  }

  #isGiven({ root, path: [name] }: Reference): boolean {
    if (root === "item" || root === "index") return this.#scope.item !== undefined;
    const names = typeof name === "string" ? [name] : Object.keys(this.#plan.inputs ?? {});
    return root === "inputs" && names.every((input) => Object.hasOwn(this.#scope.inputs, input));
  }

  /** A regular expression is left to the gate: its time limit, met at every step, would add up. */
  #knows({ references, calls }: Expression): boolean {
    return !calls.includes(".matches/1") && references.every((reference) => this.#isGiven(reference));
  }

  #knowsAll(value: Json): boolean {
    if (isTemplate(value)) return expressionsOf(parseTemplate(value)).every((expression) => this.#knows(expression));
    return !isContainer(value) || Object.values(value).every((item) => this.#knowsAll(item));
  }

  /** Renders what is known. For the rest it has null, with the origins that the value is sure to carry. */
  #sketch(template: Json, renderer: Renderer, node: DagNode): Traced {
    if (!isContainer(template)) {
      if (!isTemplate(template) || this.#knowsAll(template)) return renderer.render(template);
      const references = expressionsOf(parseTemplate(template)).flatMap((expression) => expression.references);
      return { value: null, origins: references.flatMap((reference) => this.#sureOrigins(reference, node)) };
    }
    const parts = new Map(Object.entries(template).map(([key, item]) => [key, this.#sketch(item, renderer, node)]));
    const object: JsonObject = {};
    for (const [key, { value }] of parts) setOwn(object, key, value);
    const origins = [...parts.values()].flatMap((part) => part.origins);
    return { value: isObject(template) ? object : Object.values(object), origins, parts };
  }

  #sureOrigins({ root, path: [name] }: Reference, { step, block }: DagNode): Origin[] {
    if (root !== "steps" || typeof name !== "string" || step.after?.includes(name)) return [];
    const source = findStep(block, name)?.step;
    if (!source || source.each !== undefined || source.fallback?.length) return [];
    if (!isHostCall(source.call)) return [source.call];
    return source.call === "host/extract" || source.call === "host/generate" ? ["model"] : [];
  }
}
