// The library parses CEL and supplies its standard functions, but the tree is walked here. Its own evaluator cannot be
// metered, takes a key named `constructor` for a class, and types a list by its first item, which JSON does not honour.
import type { ASTNode } from "@marcbachmann/cel-js";
import { jsonSpelling, setOwn } from "../../common/document-parts.ts";
import type { Json } from "../../common/json.ts";
import { messageOf } from "../../common/problem.ts";
import { LimitError } from "../time-limit.ts";
import { comprehensions, isListsRange, isNamespace, typeNames } from "./analyze.ts";
import { list } from "./builtin.ts";
import { callFunction } from "./functions.ts";
import { sortedBy } from "./lists.ts";
import { decimalLiteral } from "./numbers.ts";
import { binary, inLibrary, isKey, lookUp, noSuchKey } from "./operators.ts";
import { type Expression, ExpressionError } from "./parse.ts";
import type { Value } from "./values.ts";
import { isMapping, keysOf, kindOf, type Mapping, type Meter, Optional, sizes, toJson } from "./values.ts";

/** The variables of enclosing macros, innermost first. */
type Locals = { name: string; value: Value; outer: Locals } | undefined;

/** Making an error, with its stack, takes as long as this many operations. */
const errorWork = 200;

function truth(value: Value): boolean {
  if (typeof value === "boolean") return value;
  throw new ExpressionError(`a condition gives ${kindOf(value)}, not true or false`, "Compare it with something.");
}

function literalOf({ args: value, input, start, end }: ASTNode): Value {
  if (value instanceof Uint8Array && /\P{ASCII}/u.test(input.slice(start, end))) {
    // The library takes each character for one byte, where CEL means its UTF-8.
    const escaped = input
      .slice(start, end)
      .replace(/\P{ASCII}+/gu, (text) => encodeURIComponent(text).replaceAll("%", "\\x"));
    return inLibrary(escaped, []);
  }
  // No literal this short is changed by a double.
  if (typeof value !== "number" || end - start < 6) return value;
  return decimalLiteral(value, jsonSpelling(input.slice(start, end)));
}

class Interpreter {
  readonly #variables: Mapping;
  readonly #meter: Meter;

  constructor(variables: Mapping, meter: Meter) {
    this.#variables = variables;
    this.#meter = meter;
  }

  run(node: ASTNode, locals: Locals): Value {
    this.#meter.spend(1);
    switch (node.op) {
      case "value":
        return literalOf(node);
      case "id":
        return this.#variable(node.args, locals);
      case ".":
      case ".?":
        return this.#access(this.run(node.args[0], locals), node.args[1], node.op === ".?");
      case "[]":
      case "[?]":
        return this.#access(this.run(node.args[0], locals), this.run(node.args[1], locals), node.op === "[?]");
      case "list":
        this.#meter.allocate(sizes.container + node.args.length * sizes.item);
        return node.args.map((item) => this.run(item, locals));
      case "map":
        return this.#mapping(node.args, locals);
      case "?:":
        return this.run(node.args[truth(this.run(node.args[0], locals)) ? 1 : 2], locals);
      case "||":
      case "&&":
        return this.#decide(node.op === "||", node.args, (operand) => this.run(operand, locals));
      case "!_":
        return !truth(this.run(node.args, locals));
      case "-_":
        return binary("-", 0n, this.run(node.args, locals), this.#meter);
      case "call":
        return this.#call(node.args[0], node.args[1], locals);
      case "rcall":
        return this.#method(node.args[0], node.args[1], node.args[2], locals);
      default:
        return binary(node.op, this.run(node.args[0], locals), this.run(node.args[1], locals), this.#meter);
    }
  }

  #variable(name: string, locals: Locals): Value {
    for (let local = locals; local; local = local.outer) if (local.name === name) return local.value;
    const value = lookUp(this.#variables, name);
    if (value !== undefined) return value;
    if (typeNames.has(name)) return inLibrary(name, []);
    throw new ExpressionError(`there is no variable "${name}"`);
  }

  #access(container: Value, key: Value, isOptional: boolean): Value {
    if (container instanceof Optional) return new Optional(lookUp(container.value, key));
    const value = lookUp(container, key);
    if (isOptional) return new Optional(value);
    if (value === undefined) throw noSuchKey(container, key, this.#meter);
    return value;
  }

  #mapping(entries: [ASTNode, ASTNode][], locals: Locals): Mapping {
    this.#meter.allocate(sizes.container + entries.length * sizes.entry);
    const mapping: Mapping = {};
    for (const [keyNode, valueNode] of entries) {
      const key = this.run(keyNode, locals);
      if (!isKey(key)) throw new ExpressionError(`${kindOf(key)} cannot be a key`);
      if (Object.hasOwn(mapping, String(key))) throw new ExpressionError("a mapping has the same key twice");
      setOwn(mapping, String(key), this.run(valueNode, locals));
    }
    return mapping;
  }

  /** As CEL has it, one decisive operand settles the matter even if another is an error. */
  #decide<T>(decisive: boolean, operands: readonly T[], evaluate: (operand: T) => Value): boolean {
    let failure: ExpressionError | undefined;
    for (const operand of operands) {
      try {
        if (truth(evaluate(operand)) === decisive) return decisive;
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        this.#meter.spend(errorWork);
        failure ??= error;
      }
    }
    if (failure) throw failure;
    return !decisive;
  }

  #call(name: string, args: ASTNode[], locals: Locals): Value {
    const [field] = args;
    if (name !== "has" || !field) {
      return callFunction(
        name,
        false,
        args.map((argument) => this.run(argument, locals)),
        this.#meter,
      );
    }
    if (field.op !== "." && field.op !== "[]") throw new ExpressionError("has() takes a field, as in has(a.b)");
    const container = this.run(field.args[0], locals);
    const key = field.op === "." ? field.args[1] : this.run(field.args[1], locals);
    return lookUp(container instanceof Optional ? container.value : container, key) !== undefined;
  }

  #method(name: string, receiver: ASTNode, args: ASTNode[], locals: Locals): Value {
    const [first, second, third] = args;
    if (name === "bind" && isNamespace(receiver, "cel") && first?.op === "id" && second && third) {
      return this.run(third, { name: first.args, value: this.run(second, locals), outer: locals });
    }
    if ((name === "of" || name === "none") && isNamespace(receiver, "optional")) {
      return new Optional(first && this.run(first, locals));
    }
    if (isListsRange(name, receiver)) return this.#call(name, args, locals);
    const target = this.run(receiver, locals);
    if (comprehensions.has(name) && first?.op === "id" && second) {
      const at = (body: ASTNode) => (value: Value) => this.run(body, { name: first.args, value, outer: locals });
      if (name === "sortBy") return sortedBy(list(target), at(second), this.#meter);
      return this.#comprehend(name, this.#range(target), at(second), third && at(third));
    }
    if ((name === "or" || name === "orValue") && first) {
      if (!(target instanceof Optional)) throw new ExpressionError(`${name}() must follow a .? field`);
      if (target.value === undefined) return this.run(first, locals);
      return name === "or" ? target : target.value;
    }
    return callFunction(name, true, [target, ...args.map((argument) => this.run(argument, locals))], this.#meter);
  }

  #range(value: Value): Value[] {
    if (Array.isArray(value)) return value;
    if (!isMapping(value)) throw new ExpressionError(`${kindOf(value)} is no list or mapping to go through`);
    this.#meter.keyLoops++;
    return keysOf(value, this.#meter);
  }

  #comprehend(name: string, items: Value[], body: (item: Value) => Value, then?: (item: Value) => Value): Value {
    if (name === "all" || name === "exists") return this.#decide(name === "exists", items, body);
    const kept = name === "map" && !then ? items : items.filter((item) => truth(body(item)));
    if (name === "exists_one") return kept.length === 1;
    this.#meter.allocate(sizes.container + kept.length * sizes.item);
    return name === "map" ? kept.map((item) => (then ?? body)(item)) : kept;
  }
}

/** An `ExpressionError` that says nothing of the expression but that it met a limit. */
export class ExpressionLimitError extends ExpressionError {}

/** Throws `ExpressionError`, and nothing else. */
export function evaluate(expression: Expression, variables: Mapping, meter: Meter): Json {
  try {
    return toJson(new Interpreter(variables, meter).run(expression.ast, undefined), meter);
  } catch (error) {
    if (error instanceof LimitError) {
      throw new ExpressionLimitError(error.message, "Simplify it, or give it less data.", expression.source);
    }
    throw new ExpressionError(messageOf(error), (error as ExpressionError).hint, expression.source);
  }
}

export function evaluateCondition(expression: Expression, variables: Mapping, meter: Meter): boolean {
  const value = evaluate(expression, variables, meter);
  if (typeof value === "boolean") return value;
  throw new ExpressionError(
    `it gives ${kindOf(value)}, not true or false`,
    "Compare it with something.",
    expression.source,
  );
}
