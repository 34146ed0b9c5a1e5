import type { ASTNode } from "@marcbachmann/cel-js";

/** A field's name, a position, or null for a key that is known only at run time. */
export type Key = string | number | null;

/** `steps.a.output[0]` has the root `steps` and the path `["a", "output", 0]`. */
export interface Reference {
  root: string;
  path: Key[];
  /** `outline`: only its size or presence is read, or its items one by one. `position`: it is the `index` in `a[index]`. */
  use?: "outline" | "position";
}

export interface Analysis {
  references: Reference[];
  /** What the whole expression is, if it is one reference, or a choice of the items of one. */
  alias: Reference | undefined;
  /** The functions it calls, each as `name/arguments`, with a leading dot for a method. */
  calls: string[];
  /** A literal can end up in the value. One that only selects (an index, a condition) cannot. */
  hasLiteral: boolean;
  /** The value is computed, rather than picked from what it reads. */
  computes: boolean;
}

/** The variables of enclosing macros, each with what it stands for where that is known. */
type Bound = ReadonlyMap<string, Reference | undefined>;

export const typeNames = new Set([
  "int",
  "uint",
  "double",
  "string",
  "bool",
  "bytes",
  "list",
  "map",
  "type",
  "null_type",
]);
export const comprehensions = new Set(["all", "exists", "exists_one", "map", "filter", "sortBy"]);

/** Functions that hand on their operand, at most in another type. */
const transparent = new Set(["dyn", "string", "double", "orValue", "or", "value", "trim", "of"]);

/** Methods that give some of a list's items as they are. Their arguments only select. */
const selecting = new Set(["sort", "distinct", "reverse", "slice", "flatten"]);

const outlining = new Set(["size", "has"]);

export const isNamespace = (node: ASTNode, name: string): boolean => node.op === "id" && node.args === name;

/** `lists.range(n)` is CEL's name for `range(n)`. */
export const isListsRange = (name: string, receiver: ASTNode): boolean =>
  name === "range" && isNamespace(receiver, "lists");

function keyOf(node: ASTNode): Key {
  if (node.op !== "value") return null;
  if (typeof node.args === "bigint") return Number(node.args);
  return typeof node.args === "string" ? node.args : null;
}

const extend = (base: Reference | undefined, key: Key): Reference | undefined =>
  base && { root: base.root, path: [...base.path, key] };

class Analyzer implements Analysis {
  references: Reference[] = [];
  alias: Reference | undefined;
  calls: string[] = [];
  hasLiteral = false;
  computes = false;

  /** `flows` says whether the node's value can end up in the result. */
  use(node: ASTNode, bound: Bound, flows: boolean, use?: Reference["use"]): Reference | undefined {
    const reference = this.#follow(node, bound, flows);
    if (reference) this.references.push(use ? { ...reference, use } : reference);
    return reference;
  }

  /** Returns the reference that a node is, without recording it, as the caller may lengthen it. */
  #follow(node: ASTNode, bound: Bound, flows: boolean): Reference | undefined {
    switch (node.op) {
      case "id":
        if (bound.has(node.args)) return bound.get(node.args);
        return typeNames.has(node.args) ? undefined : { root: node.args, path: [] };
      case ".":
      case ".?":
        return extend(this.#follow(node.args[0], bound, flows), node.args[1]);
      case "[]":
      case "[?]":
        this.use(
          node.args[1],
          bound,
          false,
          isNamespace(node.args[1], "index") && !bound.has("index") ? "position" : undefined,
        );
        return extend(this.#follow(node.args[0], bound, flows), keyOf(node.args[1]));
      case "rcall":
        return this.#method(node.args, bound, flows);
      default: {
        const use = node.op === "call" && outlining.has(node.args[0]) ? "outline" : undefined;
        for (const operand of this.#operands(node, bound, flows)) this.use(operand, bound, flows, use);
        return undefined;
      }
    }
  }

  #operands(node: ASTNode, bound: Bound, flows: boolean): ASTNode[] {
    switch (node.op) {
      case "value":
        this.hasLiteral ||= flows;
        return [];
      case "list":
        return node.args;
      case "map":
        // A literal key names a field, as a key under `with` does.
        return node.args.flatMap(([key, value]) => (key.op === "value" ? [value] : [key, value]));
      case "?:":
        this.use(node.args[0], bound, false);
        return node.args.slice(1);
      case "call":
        this.calls.push(`${node.args[0]}/${node.args[1].length}`);
        this.computes ||= flows && !transparent.has(node.args[0]);
        return node.args[1];
      default:
        this.computes ||= flows;
        return [node.args].flat() as ASTNode[];
    }
  }

  #method([name, receiver, args]: [string, ASTNode, ASTNode[]], bound: Bound, flows: boolean): Reference | undefined {
    if (isListsRange(name, receiver) && !bound.has("lists")) {
      this.calls.push(`${name}/${args.length}`);
      this.computes ||= flows;
      for (const argument of args) this.use(argument, bound, flows);
      return undefined;
    }
    this.calls.push(`.${name}/${args.length}`);
    const [variable, ...body] = args;
    if (variable?.op === "id" && name === "bind" && isNamespace(receiver, "cel") && body[0] && body[1]) {
      const inner = new Map(bound).set(variable.args, this.use(body[0], bound, flows));
      return this.use(body[1], inner, flows);
    }
    if (variable?.op === "id" && comprehensions.has(name)) {
      const range = this.use(receiver, bound, flows, "outline");
      const inner = new Map(bound).set(variable.args, extend(range, null));
      for (const part of body) this.use(part, inner, flows && name === "map" && part === body.at(-1));
      const keepsItems = name === "filter" || name === "sortBy";
      this.computes ||= flows && name !== "map" && !keepsItems;
      return keepsItems ? range : undefined;
    }
    if (selecting.has(name)) {
      for (const argument of args) this.use(argument, bound, false);
      const items = this.use(receiver, bound, flows);
      return name === "flatten" ? undefined : items;
    }
    this.computes ||= flows && !transparent.has(name);
    if (!isNamespace(receiver, "optional") || bound.has("optional"))
      this.use(receiver, bound, flows, outlining.has(name) ? "outline" : undefined);
    for (const argument of args) this.use(argument, bound, flows);
    return undefined;
  }
}

const unbound: Bound = new Map();

export function analyze(ast: ASTNode): Analysis {
  const analyzer = new Analyzer();
  analyzer.alias = analyzer.use(ast, unbound, true);
  return analyzer;
}
