import { isObject } from "../common/json.ts";
import type { Resolve } from "./labels.ts";
import { type Model, modelError, preview } from "./model.ts";

type Reader<State> = (state: State, ...args: string[]) => unknown;

const template = "A model is { initial, next(state): [{ event, state }], atoms: { name(state): boolean } }.";
const malformed = (cause: string): Error => modelError("MODEL_MALFORMED", cause, template);

/** Checks what types cannot, as a model may come from plain JavaScript. */
export function requireModel(model: unknown): void {
  if (!isObject(model)) throw malformed(`The model is ${preview(model)}, not an object.`);
  const { initial, next, key, atoms = {}, fairness = [] } = model as Record<string, unknown>;
  if (initial === undefined) throw malformed('The model has no "initial" state.');
  if (typeof next !== "function") throw malformed('The model has no "next" function.');
  if (key !== undefined && typeof key !== "function") throw malformed('The model\'s "key" is not a function.');
  if (!isObject(atoms)) throw malformed('The model\'s "atoms" is not an object.');
  for (const [name, atom] of Object.entries(atoms)) {
    if (typeof atom !== "function") throw malformed(`The model's atom "${name}" is not a function.`);
  }
  if (!Array.isArray(fairness) || fairness.some((condition) => typeof condition !== "string")) {
    const remedy = 'List names of atoms, or formulas, as in fairness: ["!waiting"].';
    throw modelError("MODEL_MALFORMED", 'The model\'s "fairness" is not a list of strings.', remedy);
  }
}

/** The model's atom of that name. In a comparison, failing that, the field of the state at that dotted path. */
export function readerOf<State>(model: Model<State>, name: string, compared: boolean): Reader<State> | undefined {
  const { atoms = {} } = model;
  if (Object.hasOwn(atoms, name)) return atoms[name]?.bind(atoms);
  const path = name.split(".");
  const field = (state: State): unknown => path.reduce(childOf, state);
  return compared && field(model.initial) !== undefined ? field : undefined;
}

const childOf = (value: unknown, key: string): unknown =>
  typeof value === "object" && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;

export function resolverOf<State>(model: Model<State>): Resolve<State> {
  return (name, args, { compared = false }) => {
    const read = readerOf(model, name, compared);
    if (!read) return undefined;
    // An atom that takes the value does its own comparing.
    if (compared && read.length < 2) return (state) => String(settled(read(state))) === args[0];
    if (args.length === 0) return (state) => Boolean(settled(read(state)));
    return (state) => Boolean(settled(read(state, ...args)));
  };
}

/** A promise is truthy, so an async atom would hold everywhere. */
function settled(value: unknown): unknown {
  if (typeof value !== "object" || !(value instanceof Promise)) return value;
  value.catch(() => {});
  throw modelError("MODEL_MALFORMED", "An atom of the model gave a promise.", "Make it a plain function, not async.");
}
