// CEL's list extension.
import { plainDigits } from "../../common/number.ts";
import { expressionLimits } from "../../limits/plan.ts";
import { LimitError } from "../time-limit.ts";
import { type Builtin, list, whole } from "./builtin.ts";
import { order } from "./numbers.ts";
import { ExpressionError } from "./parse.ts";
import { isTime, nanosOf } from "./time.ts";
import { isMapping, isNumber, keysOf, kindOf, type Meter, Optional, sizes, type Value } from "./values.ts";

function allocateList(length: number, meter: Meter): void {
  meter.spend(length);
  meter.allocate(sizes.container + length * sizes.item);
}

/** A uint counts as the int of the same value. */
const plain = (value: Value): Value =>
  typeof value === "object" && typeof value?.valueOf === "function" && typeof value.valueOf() === "bigint"
    ? value.valueOf()
    : value;

/** A key as something that `<` orders, or a number. */
function sortable(value: Value): Value {
  if (isTime(value)) return nanosOf(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString("latin1");
  if (isNumber(value) || typeof value === "string" || typeof value === "boolean") return value;
  const hint = "Sort by a number, text or time that every item has: list.sortBy(x, x.field).";
  throw new ExpressionError(`${kindOf(value)} has no order to sort by`, hint);
}

/** Items with equal keys keep their order. */
export function sortedBy(items: Value[], keyOf: (item: Value) => Value, meter: Meter): Value[] {
  allocateList(items.length * 3, meter);
  const given = items.map((item) => plain(keyOf(item)));
  const keys = given.map(sortable);
  const odd = given.find((key) => kindOf(key) !== kindOf(given[0]));
  if (odd !== undefined) {
    const hint = "Convert them with string() or double(), or filter some out.";
    throw new ExpressionError(`${kindOf(given[0])} and ${kindOf(odd)} cannot be sorted together`, hint);
  }
  const compare = (left: Value, right: Value): number => {
    meter.spend(1);
    if (isNumber(left) && isNumber(right)) return order(left, right, meter);
    if (typeof left === "string") meter.scan(left);
    return left === right ? 0 : (left as string) < (right as string) ? -1 : 1;
  };
  return [...keys.keys()].sort((a, b) => compare(keys[a], keys[b])).map((at) => items[at]);
}

function checkDepth(depth: number): void {
  if (depth > expressionLimits.resultDepth)
    throw new LimitError(`a value nests deeper than the limit of ${expressionLimits.resultDepth} levels`);
}

/** The same text for two values exactly when they are equal, so that `distinct` need not compare each pair. */
function identityOf(given: Value, meter: Meter, depth = 0): string {
  checkDepth(depth);
  meter.spend(1);
  const value = plain(given);
  const inner = (part: Value): string => identityOf(part, meter, depth + 1);
  if (Array.isArray(value)) return `[${value.map(inner).join()}]`;
  if (value instanceof Optional) return `?${inner(value.value)}`;
  if (isMapping(value)) {
    const keys = keysOf(value, meter).sort();
    return `{${keys.map((key) => inner(key) + inner(value[key])).join()}}`;
  }
  const isOrdered = isTime(value) || value instanceof Uint8Array;
  const own = isNumber(value) ? plainDigits(value) : String(isOrdered ? sortable(value) : value);
  meter.allocate(sizes.item + own.length);
  return `${kindOf(value)} ${own.length} ${own}`;
}

const distinct: Builtin = ([items], meter) => {
  allocateList(list(items).length, meter);
  const seen = new Set<string>();
  return list(items).filter((item) => seen.size < seen.add(identityOf(item, meter)).size);
};

const flatten: Builtin = ([items, levels = 1], meter) => {
  const depthMax = whole(levels);
  if (depthMax < 0) throw new ExpressionError("flatten() got a depth below zero");
  const flat: Value[] = [];
  const add = (from: Value[], depth: number): void => {
    checkDepth(depth);
    allocateList(from.length, meter);
    for (const item of from) {
      if (Array.isArray(item) && depth < depthMax) add(item, depth + 1);
      else flat.push(item);
    }
  };
  add(list(items), 0);
  return flat;
};

const range: Builtin = ([count], meter) => {
  const length = whole(count);
  if (length < 0) throw new ExpressionError("range() got a count below zero");
  allocateList(length * 2, meter);
  return Array.from({ length }, (_, at) => BigInt(at));
};

const slice: Builtin = ([operand, from, to], meter) => {
  const [items, start, end] = [list(operand), whole(from), whole(to)];
  if (start < 0 || start > end || end > items.length) {
    const hint = "For at most the first n items, write list.slice(0, min(n, size(list))).";
    throw new ExpressionError(`a list of ${items.length} has no slice from ${start} to ${end}`, hint);
  }
  allocateList(end - start, meter);
  return items.slice(start, end);
};

const reverse: Builtin = ([items], meter) => {
  allocateList(list(items).length, meter);
  return [...list(items)].reverse();
};

export const listFunctions: Record<string, Builtin> = {
  ".sort/0": ([items], meter) => sortedBy(list(items), (item) => item, meter),
  // The interpreter runs the macro. This is reached only by a call that names no variable.
  ".sortBy/2": () => {
    throw new ExpressionError("sortBy() names no variable", "Write list.sortBy(x, x.field).");
  },
  ".distinct/0": distinct,
  ".flatten/0": flatten,
  ".flatten/1": flatten,
  ".slice/2": slice,
  ".reverse/0": reverse,
  "range/1": range,
};
