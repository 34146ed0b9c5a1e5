import { setOwn } from "../common/document-parts.ts";
import { fileValuesIn } from "../common/file.ts";
import { isContainer, isObject, type Json, type JsonObject, mapLeaves } from "../common/json.ts";
import { planLimits } from "../limits/plan.ts";
import type { Key, Reference } from "./expression/analyze.ts";
import { evaluate, evaluateCondition } from "./expression/interpret.ts";
import { type Expression, ExpressionError } from "./expression/parse.ts";
import { expressionsOf, isTemplate, parseBare, parseTemplate, soleExpression } from "./expression/template.ts";
import { kindOf, type Mapping, type Meter, spliced } from "./expression/values.ts";
import { asSteered, unionOf } from "./origins.ts";
import { isWholeToken } from "./tokens.ts";
import type { Origin, PlanStep, Scope, Sourced, StepResult } from "./types.ts";

/** A value with its origins, and those of each part where the plan wrote the parts one by one. */
export interface Traced extends Sourced {
  parts?: Map<string, Traced>;
  /** Each value within it was found whole at each of its origins, so any one of them vouches for that value. */
  isMatched?: boolean;
  /** Of a mapping that was matched: the keys that are data, since its schema does not name them. */
  keys?: Traced[];
}

/** With a part for every argument. */
export type TracedArguments = Traced & { value: JsonObject; parts: Map<string, Traced> };

/** At any depth. Data that only looks like a file is none. */
export const holdsFile = (value: Json, scope: Scope): boolean =>
  scope.hasFile !== undefined && fileValuesIn(value).some(({ hash }) => scope.hasFile?.(hash));

/** `run`, in a plan's expressions and a rule's. */
export const runVariable = ({ runId, runStarted }: Pick<Scope, "runId" | "runStarted">): Mapping => ({
  id: runId,
  started: runStarted === undefined ? undefined : new Date(runStarted),
});

/** No prototype, so that any name is an ordinary key. */
const table = (): Mapping => Object.create(null) as Mapping;

function branch(parent: Mapping, name: string): Mapping {
  parent[name] ??= table();
  return parent[name] as Mapping;
}

const resultFields = ["state", "effect", "text", "output", "files", "http", "items"] as const;

/** A step taken whole has `files` and `http` only if its call gave some. */
const has = (result: StepResult, field: (typeof resultFields)[number]): boolean =>
  field === "files" ? Boolean(result.files?.length) : field !== "items" && (field !== "http" || Boolean(result.http));

/** Fills in a plan's templates from one scope, and follows origins. Its methods throw `ExpressionError`. */
export class Renderer {
  readonly #scope: Scope;
  readonly #meter: Meter;
  /** Whether the expression in hand has read the result of a step that was skipped. */
  #hasReadSkipped = false;

  constructor(scope: Scope, meter: Meter) {
    this.#scope = scope;
    this.#meter = meter;
  }

  /** `own` holds further variables, such as an `expect`'s `output`. */
  condition(source: string | boolean, own?: Mapping): boolean {
    if (typeof source === "boolean") return source;
    const expression = parseBare(source);
    return evaluateCondition(expression, { ...this.#read(expression).variables, ...own }, this.#meter);
  }

  /** The origins of all that a condition or an `each` names, whatever it comes to. */
  originsOf(source: string | boolean | Json[] | undefined): Origin[] {
    if (typeof source === "string") return unionOf(this.#read(parseBare(source)).origins);
    const origins: Origin[][] = [];
    mapLeaves(source ?? null, (leaf) => {
      const expressions = isTemplate(leaf) ? expressionsOf(parseTemplate(leaf)) : [];
      for (const expression of expressions) origins.push(...this.#read(expression).origins);
      return leaf;
    });
    return unionOf(origins);
  }

  /** A plan's `output`. A value that cannot be had because a false `if` skipped its step is null. */
  output(template: Json): Sourced {
    const origins: Origin[][] = [];
    const value = mapLeaves(template, (leaf) => {
      try {
        const part = this.render(leaf);
        origins.push(part.origins);
        return part.value;
      } catch (error) {
        if (!(this.#hasReadSkipped && error instanceof ExpressionError && /\bnull\b/.test(error.message))) throw error;
        origins.push(this.originsOf([leaf]));
        return null;
      }
    });
    return { value, origins: unionOf(origins) };
  }

  /** CEL with or without `${{ }}`. What it takes from `own` adds no origin: the caller knows where that came from. */
  value(source: string, own?: Mapping): Sourced {
    const expression = parseBare(source);
    const { variables, origins } = this.#read(expression);
    const value = evaluate(expression, { ...variables, ...own }, this.#meter);
    return { value, origins: unionOf(expression.hasLiteral ? [...origins, this.#written(value)] : origins) };
  }

  render(template: Json): Traced {
    if (isTemplate(template)) return this.#text(template);
    if (!isContainer(template)) return { value: template, origins: this.#written(template) };
    const parts = new Map<string, Traced>();
    const object: JsonObject = {};
    const keys = Object.keys(template);
    const lists = keys.map((key) => {
      const part = this.render((template as JsonObject)[key] as Json);
      parts.set(key, part);
      setOwn(object, key, part.value);
      return part.origins;
    });
    const value = Array.isArray(template) ? Object.values(object) : object;
    const origins = keys.length > 0 ? unionOf(lists) : this.#written(value);
    return { value, origins, parts };
  }

  /** A step's `with`, with a part for every argument. */
  arguments(template: PlanStep["with"]): TracedArguments {
    const { value, origins, parts } = this.render(typeof template === "string" ? template.trim() : (template ?? {}));
    if (!isObject(value)) {
      throw new ExpressionError(`it gives ${kindOf(value)}, not a mapping`, "Name each argument.", String(template));
    }
    if (parts) return { value, origins, parts };
    // One expression gave the names of the arguments too.
    const chosen = asSteered(origins);
    const each = Object.entries(value).map(([name, item]): [string, Traced] => [
      name,
      { value: item, origins: chosen },
    ]);
    return { value, origins: chosen, parts: new Map(each) };
  }

  items(each: string | Json[]): Sourced[] {
    const source = typeof each === "string" ? parseBare(each) : undefined;
    const { value, origins, parts } = source ? this.#expression(source) : this.render(each);
    if (!Array.isArray(value)) {
      const hint = typeof value === "string" ? "To go through its lines, add .split('\\n')." : "Give it a list.";
      throw new ExpressionError(`it gives ${kindOf(value)}, not a list`, hint, source?.source);
    }
    if (value.length > planLimits.items) {
      const message = `it gives ${value.length} items, and the limit is ${planLimits.items}`;
      throw new ExpressionError(message, "Filter the list, or work in batches.", source?.source);
    }
    return value.map((item, index) => ({ value: item, origins: parts?.get(String(index))?.origins ?? origins }));
  }

  /** The origins of what the plan's author wrote. */
  #written(value: Json): Origin[] {
    if (this.#scope.author === "user") return ["user"];
    const items = isContainer(value) ? Object.values(value) : [];
    if (items.length > 0) return unionOf(items.map((item) => this.#written(item)));
    return [isWholeToken(value, this.#scope.words) ? "request" : "model", ...(this.#scope.seen ?? [])];
  }

  #text(text: string): Sourced {
    const template = parseTemplate(text);
    const sole = soleExpression(template);
    if (sole) return this.#expression(sole);
    const origins: Origin[][] = [];
    let value = "";
    for (const part of template) {
      const piece = typeof part === "string" ? { value: part, origins: [] } : this.#expression(part);
      if (typeof part !== "string" && holdsFile(piece.value, this.#scope)) {
        const hint = "Give the file as an argument of its own, with no text around it. For its name, add .name.";
        throw new ExpressionError("it gives a file, which cannot stand inside text", hint, part.source);
      }
      value += spliced(piece.value);
      origins.push(piece.origins);
    }
    const isAuthored = this.#scope.author === "model" || template.some((part) => typeof part === "string");
    return { value, origins: unionOf(isAuthored ? [...origins, this.#written(value)] : origins) };
  }

  #expression(expression: Expression): Traced {
    const { variables, origins } = this.#read(expression);
    const keyLoops = this.#meter.keyLoops;
    const value = evaluate(expression, variables, this.#meter);
    // By arithmetic, or by splicing text, a model could make any value out of trusted ones.
    const isMadeUp = this.#scope.author === "model" && (expression.computes || this.#meter.keyLoops > keyLoops);
    const isAuthored = expression.hasLiteral || isMadeUp || origins.every((list) => list.length === 0);
    return { value, origins: unionOf(isAuthored ? [...origins, this.#written(value)] : origins) };
  }

  /** Only what an expression names is looked up, so its cost does not grow with the plan. */
  #read(expression: Expression): { variables: Mapping; origins: Origin[][] } {
    const variables = table();
    const origins: Origin[][] = [];
    this.#hasReadSkipped = false;
    for (const reference of expression.references) {
      const sources = this.#supply(reference, variables);
      // The host counts the items, so `a[index]` pairs two lists and takes nothing from the one that is gone through.
      if (reference.use !== "position") for (const source of sources) if (source) origins.push(source.origins);
    }
    return { variables, origins };
  }

  /** Adds a field of a result to `steps`, or with no `field` all that it has. A large value is fetched only if read. */
  #expose(steps: Mapping, id: string, result: StepResult | undefined, field: Key | undefined): void {
    if (!result) return;
    const view = branch(steps, id);
    for (const name of resultFields) {
      const isWanted = typeof field === "string" ? name === field : has(result, name);
      if (!isWanted || name in view) continue;
      const get = (): unknown => {
        if (result.skipped && name !== "state" && name !== "effect") this.#hasReadSkipped = true;
        if (name !== "files") return result[name] ?? null;
        return result.state === "COMPLETED" ? (result.files ?? []) : null;
      };
      Object.defineProperty(view, name, { get, enumerable: true });
    }
  }

  #supply(
    { root, path: [first, second, third] }: Reference,
    variables: Mapping,
  ): ({ origins: Origin[] } | undefined)[] {
    const scope = this.#scope;
    if (root === "steps") {
      const result = scope.step(String(first));
      this.#expose(branch(variables, root), String(first), result, second);
      return second === "items" ? [result, { origins: result?.itemOrigins ?? [] }] : [result];
    }
    if (root === "earlier") {
      const result = scope.earlier(String(first), String(second));
      this.#expose(branch(branch(variables, root), String(first)), String(second), result, third);
      return third === "items" ? [result, { origins: result?.itemOrigins ?? [] }] : [result];
    }
    if (root === "inputs") {
      const inputs = branch(variables, root);
      const names = typeof first === "string" ? [first] : Object.keys(scope.inputs);
      const given = names.filter((name) => Object.hasOwn(scope.inputs, name));
      for (const name of given) inputs[name] = scope.inputs[name]?.value;
      return given.map((name) => scope.inputs[name]);
    }
    const own = scope.own?.(root, first);
    if (own) {
      variables[root] = own.value;
      return [own];
    }
    if (root === "run") variables.run = runVariable(scope);
    if (!scope.item || (root !== "item" && root !== "index")) return [];
    variables[root] = root === "item" ? scope.item.value : BigInt(scope.item.index);
    return [scope.item];
  }
}
