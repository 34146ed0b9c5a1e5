import type { ErrorObject } from "ajv";
import type { Capability } from "../common/capability.ts";
import { setOwn } from "../common/document-parts.ts";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import { documentLimits } from "../limits/plan.ts";
import { hasTemplate, isTemplate, parseTemplate, soleExpression } from "./expression/template.ts";
import { fitArguments } from "./fit-arguments.ts";
import { compileAllErrors, compileFirstError, describeError, misfitOf, pathOfError } from "./schema.ts";
import { listOf } from "./wording.ts";

/** `path` starts inside `with`. */
export interface ArgumentFault {
  code: string;
  path: string[];
  clause: string;
  remedy: string;
}

/** The place of a template, as a JSON pointer. Of text around a `${{ }}` the type at least is known. */
type Holes = Map<string, "text" | "any">;

const pointerTo = (parent: string, key: string): string =>
  `${parent}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;

function isText(template: string): boolean {
  try {
    return !soleExpression(parseTemplate(template));
  } catch {
    return false;
  }
}

function punch(value: Json, pointer: string, holes: Holes): Json {
  if (isTemplate(value)) {
    holes.set(pointer, isText(value) ? "text" : "any");
    return "";
  }
  if (Array.isArray(value)) return value.map((item, index) => punch(item, `${pointer}/${index}`, holes));
  if (!isObject(value)) return value;
  const object: JsonObject = {};
  for (const [key, item] of Object.entries(value)) setOwn(object, key, punch(item, pointerTo(pointer, key), holes));
  return object;
}

const isWithin = (pointer: string, outer: string): boolean => pointer === outer || pointer.startsWith(`${outer}/`);

/** Keywords whose verdict on a list or mapping can change with any value inside it. */
const holistic = /^(anyOf|oneOf|not|if|enum|const|uniqueItems|contains|unevaluated\w+)$/;

/** Keeps the errors that stand whatever fills the holes. */
function certain(errors: ErrorObject[], holes: Holes): ErrorObject[] {
  const pointers = [...holes.keys()];
  const judged = new Set(errors.filter(({ keyword }) => holistic.test(keyword)).map((error) => error.instancePath));
  const unsure = [...judged].filter((outer) => pointers.some((hole) => isWithin(hole, outer)));
  return errors.filter(({ instancePath, keyword }) => {
    const hole = holes.get(instancePath);
    if (hole === "any" || (hole === "text" && keyword !== "type")) return false;
    return !unsure.some((outer) => isWithin(instancePath, outer));
  });
}

const namesIn = ({ properties }: JsonObject): string[] => (isObject(properties) ? Object.keys(properties) : []);

function unknownArgument(name: string, { id, inputSchema }: Capability): ArgumentFault {
  const names = namesIn(inputSchema);
  const known = names.length > 0 ? `Its arguments are: ${listOf(names)}.` : "It takes none.";
  const remedy = `Remove or rename it. ${known}${didYouMean(name, names)}`;
  return { code: "PLAN_UNKNOWN_ARGUMENT", path: [name], clause: `${id} has no argument "${name}"`, remedy };
}

function faultOf(error: ErrorObject, capability: Capability): ArgumentFault {
  const path = pathOfError(error);
  if (path.length === 0 && error.keyword === "additionalProperties") {
    return unknownArgument(error.params.additionalProperty, capability);
  }
  const clause = `the arguments do not fit ${capability.id}: ${describeError(error)}`;
  const quotes = error.params.type === "string" ? ' Text that looks like a number needs quotes, as in "1.10".' : "";
  if (error.keyword !== "required")
    return { code: "PLAN_ARGUMENTS", path, clause, remedy: `Correct it under "with".${quotes}` };
  return { code: "PLAN_MISSING_ARGUMENT", path, clause, remedy: 'Add it under "with".' };
}

/** Whether a schema lists all the names it means to take, even if it tolerates others. */
const listsItsNames = (schema: JsonObject): boolean =>
  isObject(schema.properties) &&
  !["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"].some((key) => key in schema);

/** Checks what is literal in `with` against a capability's input schema. May throw `LimitError`. */
export function checkArguments(written: JsonObject, capability: Capability, isStrict: boolean): ArgumentFault[] {
  const { inputSchema, idempotencyArg } = capability;
  const compiled = compileAllErrors(inputSchema);
  // The Registry sets such a capability aside, with its own problem.
  if (!compiled.ok) return [];
  const holes: Holes = new Map();
  const isLiteral = idempotencyArg === undefined && !hasTemplate(written);
  const args = isLiteral ? written : (punch(written, "", holes) as JsonObject);
  if (idempotencyArg !== undefined) {
    setOwn(args, idempotencyArg, "");
    holes.set(pointerTo("", idempotencyArg), "any");
  }
  const found = compiled.value(args);
  const errors = found.length === 0 ? found : compiled.value(fitArguments(args, inputSchema).args);
  if (errors.length === 0 && !isStrict) return [];
  const sure = certain(errors, holes);
  // Each alternative of a failed anyOf has its own complaint. They are one fault.
  const choices = new Set(
    sure.filter(({ keyword }) => /^(any|one)Of$/.test(keyword)).map((error) => error.instancePath),
  );
  const faults = sure
    .filter(
      ({ keyword, instancePath }) => keyword !== "if" && !(choices.has(instancePath) && !/^(any|one)Of$/.test(keyword)),
    )
    .slice(0, documentLimits.problems)
    .map((error) => withAlternatives(faultOf(error, capability), error, sure));
  if (!isStrict || !listsItsNames(inputSchema)) return faults;
  const names = [...namesIn(inputSchema), ...[inputSchema.required].flat(), idempotencyArg];
  const unknown = Object.keys(written).filter((name) => !names.includes(name));
  return [...unknown.slice(0, documentLimits.problems).map((name) => unknownArgument(name, capability)), ...faults];
}

function withAlternatives(fault: ArgumentFault, error: ErrorObject, errors: ErrorObject[]): ArgumentFault {
  if (!/^(any|one)Of$/.test(error.keyword)) return fault;
  const own = errors.filter((other) => other !== error && other.instancePath === error.instancePath);
  const clauses = [...new Set(own.slice(0, 4).map(describeError))];
  return clauses.length > 0 ? { ...fault, clause: `${fault.clause} (${clauses.join(", or ")})` } : fault;
}

/** A call's arguments as they are to be sent, and what is still wrong with them. */
export function admitArguments(
  given: JsonObject,
  schema: JsonObject,
  hasFile?: (hash: string) => boolean,
): { args: JsonObject; wrong?: string } {
  const wrong = misfitOf(compileFirstError(schema), given);
  if (wrong === undefined) return { args: given };
  const { args, files } = fitArguments(given, schema, hasFile);
  if (files.length === 0) return { args, wrong: args === given ? wrong : misfitOf(compileFirstError(schema), args) };
  // The adapter puts something else in a file's place, so nothing at or inside that place is judged.
  const holes: Holes = new Map(files.map((path) => [path.reduce(pointerTo, ""), "any"]));
  const pointers = [...holes.keys()];
  const isOutside = ({ instancePath }: ErrorObject): boolean => !pointers.some((hole) => isWithin(instancePath, hole));
  return {
    args,
    wrong: misfitOf(compileAllErrors(schema), args, (errors) => certain(errors, holes).filter(isOutside)),
  };
}
