// Form fields made from a JSON Schema. The server checks what is typed, and says what does not fit.
import type { ReactNode } from "react";
import { isObject, type Json, type JsonObject, parseJson, stringifyJson, textOf } from "../../../src/common/json.ts";
import { asksForPassword } from "../../../src/plan/passwords.ts";
import { visible } from "../text.ts";

export interface Field {
  name: string;
  label: string;
  schema: JsonObject;
  required: boolean;
}

function choicesOf(schema: JsonObject): [Json, string][] | undefined {
  if (schema.type === "boolean")
    return [
      [true, "Yes"],
      [false, "No"],
    ];
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => [value, textOf(value)]);
  const { oneOf } = schema;
  if (!Array.isArray(oneOf) || !oneOf.every((one) => isObject(one) && "const" in one)) return undefined;
  return (oneOf as JsonObject[]).map(({ const: value = null, title }) => [value, textOf(title ?? value)]);
}

/** The fields of an object's schema. */
export function fieldsOf(schema: JsonObject | undefined): Field[] {
  const required = Array.isArray(schema?.required) ? schema.required : [];
  return Object.entries(isObject(schema?.properties) ? schema.properties : {}).map(([name, part]) => {
    const own = isObject(part) ? part : {};
    return { name, label: String(own.title ?? name), schema: own, required: required.includes(name) };
  });
}

async function uploadOf(file: File): Promise<JsonObject> {
  const url = await new Promise<string>((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(String(reader.result)), onerror: reject });
    reader.readAsDataURL(new Blob([file]));
  });
  return { name: file.name, type: file.type, base64: url.split(",")[1] ?? "" };
}

/** What was typed, as text: the server reads it as its schema asks. Fields left empty are left out. */
export async function readFields(form: HTMLFormElement, fields: Field[]): Promise<JsonObject> {
  const data = new FormData(form);
  const entries: [string, Json][] = [];
  for (const [position, { schema, name }] of fields.entries()) {
    const given = data.get(`field${position}`) ?? "";
    if (given instanceof File) {
      if (given.name) entries.push([name, await uploadOf(given)]);
    } else if (given !== "") {
      const choices = choicesOf(schema);
      entries.push([name, choices ? (choices[Number(given)]?.[0] ?? null) : given]);
    }
  }
  return Object.fromEntries(entries);
}

/** The server reads typed text only where it is the whole answer, so the fields of a form are read here. */
export function typedFields(values: JsonObject, fields: Field[]): JsonObject {
  const typed = fields.flatMap(({ name, schema }): [string, Json][] => {
    const text = Object.hasOwn(values, name) ? values[name] : undefined;
    if (typeof text !== "string" || [schema.type ?? "string"].flat().includes("string") || choicesOf(schema)) return [];
    // "1.000" may be one or a thousand. It goes as text, which the server refuses.
    if (/^\s*-?[1-9]\d{0,2}\.\d{3}\s*$/.test(text)) return [];
    try {
      return [[name, parseJson(text)]];
    } catch {
      return [];
    }
  });
  return { ...values, ...Object.fromEntries(typed) };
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
          <option key={stringifyJson(value)} value={position}>
            {visible(label)}
          </option>
        ))}
      </select>
    );
  }
  if (schema.type === "file") return <input {...common} type="file" />;
  if (asksForPassword(schema)) return <input {...common} type="password" />;
  // A null default only marks the field as optional.
  const preset = textOf(schema.default ?? "");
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
