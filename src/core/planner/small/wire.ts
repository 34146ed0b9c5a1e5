// A small model says which result a call needs, and seldom which part of it. This finds the part.

import type { Capability } from "../../../common/capability.ts";
import { jsonSpelling } from "../../../common/document-parts.ts";
import { fieldFor, isHandle, suppliersOf } from "../../../common/handles.ts";
import type { Json, JsonObject } from "../../../common/json.ts";
import { isJsonNumber, numberOf } from "../../../common/number.ts";
import { isHostCall } from "../../../plan/host-steps.ts";
import { Said } from "../../grounding.ts";
import { type Field, shapeOf } from "../../model/schemas.ts";
import { clip } from "../../model/text.ts";
import type { Draft, DraftStep } from "../draft.ts";
import { amountName } from "../invented.ts";
import { isLiteral, mapStrings, mendText, stepsNamedIn } from "../references.ts";
import { idsIn } from "./names.ts";

const takesWholeText = /text|content|body|message|prompt|instruction|note|description|comment|input|request|task|data/i;
const wholeReference = /^\$\{\{ steps\.(\w+)\.(?:text|output\b(.*)) \}\}$/;

/** Builds the mended steps, one of the model's at a time. The steps that it adds only read. */
class Wiring {
  readonly steps: DraftStep[] = [];
  readonly #offered: readonly Capability[];
  readonly #words: string;
  readonly #said: Said;
  /** The ids of repeated reads, and of the reads that stand for them. */
  readonly #same = new Map<string, string>();

  constructor(offered: readonly Capability[], words: string) {
    [this.#offered, this.#words, this.#said] = [offered, words, new Said([words])];
  }

  add(step: DraftStep): void {
    const capability = this.#capabilityOf(step);
    const args = mapStrings(step.with, (text) => this.#renamed(mendText(text))) as JsonObject;
    for (const field of (capability && !isHostCall(step.call) && shapeOf(capability.inputSchema).fields) || []) {
      const value = args[field.name];
      if (value === undefined || !capability) continue;
      const wired = this.#argument(value, field, capability);
      if (wired === undefined) delete args[field.name];
      else args[field.name] = wired;
    }
    const each = step.each && this.#renamed(step.each);
    this.#place({ ...step, with: args, each, if: step.if && this.#renamed(step.if) });
  }

  /** Whether `later` is a read that stands alone and gives a value which `step` has made up. */
  isNeededBy(step: DraftStep, later: DraftStep): boolean {
    const from = this.#capabilityOf(later);
    if (from?.effect !== "read" || later.call === step.call || stepsNamedIn(later).length > 0) return false;
    return Object.entries(step.with).some(
      ([name, value]) =>
        isLiteral(value) && !this.#said.hasWords(value) && !(name in later.with) && fieldFor(name, from),
    );
  }

  #capabilityOf({ call }: Pick<DraftStep, "call">): Capability | undefined {
    return this.#offered.find(({ id }) => id === call);
  }

  /** A step that is not there yet can only mean the last one that is. */
  #renamed(text: string): string {
    return text.replace(/(?<=\bsteps\.)\w+/g, (id) =>
      this.steps.some((step) => step.id === id) ? id : (this.#same.get(id) ?? this.steps.at(-1)?.id ?? id),
    );
  }

  /** Gives the id under which the step's result is found. A read is not repeated unless something has changed since. */
  #place(step: DraftStep): string {
    const textOf = ({ call, with: args, each, if: condition }: DraftStep): string =>
      JSON.stringify([call, args, each, condition]);
    const changed = this.steps.findLastIndex((other) => this.#capabilityOf(other)?.effect !== "read");
    const twin = this.steps.slice(changed + 1).find((other) => textOf(other) === textOf(step));
    if (twin) this.#same.set(step.id, twin.id);
    else this.steps.push(step);
    return (twin ?? step).id;
  }

  #helper(call: string, args: JsonObject): DraftStep {
    const step = { id: `${call === "host/extract" ? "pick" : "find"}${this.steps.length}`, call, with: args };
    return { ...step, id: this.#place(step) };
  }

  /** Nothing, for an optional value that the model made up. */
  #argument(value: Json, field: Field, capability: Capability): Json | undefined {
    const [, id, path = ""] = wholeReference.exec(typeof value === "string" ? value : "") ?? [];
    const source = this.steps.find((step) => step.id === id);
    if (source) return this.#referred(value, source, path, field, capability);
    if (isJsonNumber(value) ? this.#said.hasNumber(value) : !isLiteral(value)) return value;
    const { name, required, shape } = field;
    if (isHandle(name) && isLiteral(value) && !shape.enum) {
      if (idsIn(this.#words, name, capability).includes(value))
        return shape.type === "string" || !/^\d+(\.\d+)?$/.test(value) ? value : numberOf(jsonSpelling(value));
      const finder = this.#said.hasWords(value) && this.#finder(value, name, capability);
      if (finder) return this.#partOf(finder, field, capability);
    }
    if (isLiteral(value) && value !== "" && this.#said.hasWords(value)) return value;
    // A date may be the user's own in another form, and an amount is for the user to give.
    if (shape.enum || /date|day|check/i.test(name) || (required && amountName.test(name))) return value;
    const giver = this.#giver(name);
    if (giver && required) return this.#partOf(giver, field, capability);
    return required || /\d.*\D|\s/.test(`${value}`) ? value : undefined;
  }

  #referred(value: Json, source: DraftStep, path: string, field: Field, capability: Capability): Json {
    const from = this.#capabilityOf(source);
    if (!from || source.each || isHostCall(source.call)) return value;
    const fields = shapeOf(from.outputSchema).fields ?? [];
    const isDeclared = fields.some(({ name }) => path === `.${name}`);
    if (isDeclared && !isHandle(field.name)) return value;
    if (field.shape.type === "string" && (takesWholeText.test(field.name) || capability.protocol === "a2a"))
      return `\${{ steps.${source.id}.text }}`;
    if (fieldFor(field.name, from) || !isHandle(field.name) || fields.length === 0)
      return this.#partOf(source, field, capability);
    // The schema shows that this result lacks the id, so another call has to give it.
    const [query, ...more] = Object.values(source.with).filter(isLiteral);
    const other =
      this.#giver(field.name) ?? (query && more.length === 0 && this.#finder(query, field.name, capability));
    return other || !isDeclared ? this.#partOf(other || source, field, capability) : value;
  }

  /** The last read whose result has the argument as a field. */
  #giver(argument: string): DraftStep | undefined {
    return this.steps.findLast((step) => {
      const from = this.#capabilityOf(step);
      return from?.effect === "read" && !step.each && fieldFor(argument, from);
    });
  }

  /** A search for `query`, by the call that gives this id, if that takes just one text. */
  #finder(query: string, argument: string, capability: Capability): DraftStep | undefined {
    const siblings = this.#offered.filter(({ entity }) => entity === capability.entity);
    const suppliers = suppliersOf(capability, siblings);
    const supplier = suppliers.find((one) => fieldFor(argument, one)) ?? suppliers[0];
    const [only, ...more] = shapeOf(supplier?.inputSchema).fields?.filter(({ required }) => required) ?? [];
    if (!supplier || only?.shape.type !== "string" || isHandle(only.name) || more.length > 0) return undefined;
    const made = this.steps.find((step) => step.call === supplier.id && step.with[only.name] === query);
    return made ?? this.#helper(supplier.id, { [only.name]: query });
  }

  /** A field of the same name, or else what a model picks out of the result's text. */
  #partOf(source: DraftStep, { name, shape }: Field, capability: Capability): string {
    const from = this.#capabilityOf(source);
    const field = from && fieldFor(name, from);
    if (field) return `\${{ steps.${source.id}.output.${field} }}`;
    const { id } = this.#helper("host/extract", {
      text: `\${{ steps.${source.id}.text }}`,
      schema: { type: "object", properties: { value: { type: shape.type ?? "string" } }, required: ["value"] },
      instructions: `The ${name} to give ${capability.name}, for this request: ${clip(this.#words, 300).replaceAll("${{", "")}`,
    });
    return `\${{ steps.${id}.output.value }}`;
  }
}

export function wireDraft(draft: Draft, offered: readonly Capability[], words: string): Draft {
  if (!draft.steps) return draft;
  const wiring = new Wiring(offered, words);
  const left = [...draft.steps];
  for (let step = left.shift(); step; step = left.shift()) {
    const early = left.findIndex((later) => wiring.isNeededBy(step, later));
    if (early >= 0) wiring.add(left.splice(early, 1)[0] as DraftStep);
    wiring.add(step);
  }
  return { ...draft, steps: wiring.steps };
}
