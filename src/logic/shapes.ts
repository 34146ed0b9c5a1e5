import { logicLimits } from "../limits/logic.ts";

/** A set of keys, in the order in which it was first seen. */
export interface Shape {
  code: number;
  keys: readonly string[];
  template: Record<string, unknown>;
}

/** Inherited keys count, as they do on the fast paths, which use `for...in` for its speed. */
export function keysOf(fields: Record<string, unknown>): string[] {
  const keys = [];
  for (const key in fields) if (fields[key] !== undefined) keys.push(key);
  return keys;
}

/** A node of a trie of keys. The first edge is held apart, as most nodes have no other. */
class Prefix {
  firstKey = "";
  first: Prefix | undefined = undefined;
  others: Map<string, Prefix> | undefined = undefined;
  shape: Shape | undefined = undefined;
}

/** Gives objects with the same keys the same shape, without sorting or allocating once their order has been seen. */
export class Shapes {
  private readonly root = new Prefix();
  private readonly byKeys = new Map<string, Shape>();
  private readonly byCode: Shape[] = [];
  private prefixes = 0;

  at(code: number): Shape {
    return this.byCode[code] as Shape;
  }

  /** None when there is no room for these keys. That answer never changes. */
  of(fields: Record<string, unknown>): Shape | undefined {
    let prefix: Prefix | undefined = this.root;
    for (const key in fields) {
      if (fields[key] === undefined) continue;
      prefix = prefix.firstKey === key ? prefix.first : prefix.others?.get(key);
      if (prefix === undefined) return this.learn(fields);
    }
    return prefix.shape ?? this.learn(fields);
  }

  private learn(fields: Record<string, unknown>): Shape | undefined {
    const keys = keysOf(fields);
    const signature = JSON.stringify(keys.toSorted());
    let shape = this.byKeys.get(signature);
    if (!shape) {
      if (this.byCode.length >= logicLimits.interned || signature.length > logicLimits.internedChars) return undefined;
      shape = { code: this.byCode.length, keys, template: Object.fromEntries(keys.map((key) => [key, null])) };
      this.byCode.push(shape);
      this.byKeys.set(signature, shape);
    }
    if (this.prefixes < logicLimits.interned) {
      keys.reduce((prefix, key) => this.extend(prefix, key), this.root).shape = shape;
    }
    return shape;
  }

  private extend(prefix: Prefix, key: string): Prefix {
    const known = prefix.firstKey === key ? prefix.first : prefix.others?.get(key);
    if (known) return known;
    const next = new Prefix();
    this.prefixes++;
    if (prefix.first) prefix.others = (prefix.others ?? new Map()).set(key, next);
    else Object.assign(prefix, { firstKey: key, first: next });
    return next;
  }
}
