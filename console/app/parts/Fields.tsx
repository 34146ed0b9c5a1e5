// Form fields made from a JSON Schema. The server checks what is typed, and says what does not fit.
import type { ReactNode } from "react";
import { isObject, type Json, type JsonObject } from "../../../src/common/json.ts";
import { visible } from "../text.ts";

export interface Field {
  name: string;
  label: string;
  schema: JsonObject;
  required: boolean;
}

function choicesOf(schema: JsonObject): [Json, string][] | undefined {
  const say = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));
  if (schema.type === "boolean")
    return [
      [true, "Yes"],
      [false, "No"],
    ];
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => [value, say(value)]);
  const { oneOf } = schema;
  if (!Array.isArray(oneOf) || !oneOf.every((one) => isObject(one) && "const" in one)) return undefined;
  return (oneOf as JsonObject[]).map(({ const: value = null, title }) => [value, say(title ?? value)]);
}

/** The fields of an object's schema. */
export function fieldsOf(schema: JsonObject | undefined): Field[] {
  const required = Array.isArray(schema?.required) ? schema.required : [];
  return Object.entries(isObject(schema?.properties) ? schema.properties : {}).map(([name, part]) => {
    const own = isObject(part) ? part : {};
    return { name, label: String(own.title ?? name), schema: own, required: required.includes(name) };
  });
}

/** What was typed, as the schema's type where it reads as that. Fields left empty are left out. */
export function readFields(form: HTMLFormElement, fields: Field[]): JsonObject {
  const data = new FormData(form);
  const entries = fields.flatMap(({ schema, name }, position): [string, Json][] => {
    const text = String(data.get(`field${position}`) ?? "");
    if (text === "") return [];
    const choices = choicesOf(schema);
    if (choices) return [[name, choices[Number(text)]?.[0] ?? null]];
    // "1.000" may be one or a thousand, and the server asks which.
    if (schema.type === undefined || schema.type === "string" || /^\d{1,3}\.\d{3}$/.test(text)) return [[name, text]];
    try {
      return [[name, JSON.parse(text)]];
    } catch {
      return [[name, text]];
    }
  });
  return Object.fromEntries(entries);
}

function Control({ schema, required, name }: Pick<Field, "schema" | "required" | "name">): ReactNode {
  const choices = choicesOf(schema);
  const common = { name, required, autoComplete: "off" };
  if (choices) {
    const preset = choices.findIndex(([value]) => value === schema.default);
    return (
      <select {...common} defaultValue={preset < 0 ? "" : preset}>
        <option value="">Choose</option>
        {choices.map(([value, label], position) => (
          <option key={JSON.stringify(value)} value={position}>
            {visible(label)}
          </option>
        ))}
      </select>
    );
  }
  const preset = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
  if (schema.type === "object" || schema.type === "array")
    return <textarea {...common} rows={3} placeholder="JSON" defaultValue={preset} />;
  const numeric = schema.type === "number" || schema.type === "integer";
  return <input {...common} inputMode={numeric ? "decimal" : undefined} defaultValue={preset} />;
}

export function Fields({ fields }: { fields: Field[] }): ReactNode {
  return fields.map(({ name, label, schema, required }, position) => (
    // biome-ignore lint/a11y/noLabelWithoutControl: Control is one.
    <label key={name} className="field">
      <span>
        {visible(label)}
        {typeof schema.description === "string" && <span className="muted"> {visible(schema.description)}</span>}
      </span>
      <Control name={`field${position}`} schema={schema} required={required} />
    </label>
  ));
}
