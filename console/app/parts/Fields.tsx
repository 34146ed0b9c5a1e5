// Form fields made from a JSON Schema. The server checks what is typed, and says what does not fit.
import type { ReactNode } from "react";
import { isObject, type Json, type JsonObject, stringifyJson, textOf } from "../../../src/common/json.ts";
import { asksForPassword, namesPassword } from "../../../src/plan/passwords.ts";
import { useDraft } from "../draft.ts";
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

/** A null default only marks the field as optional. */
const presetOf = (schema: JsonObject): string => textOf(schema.default ?? "");

/** What was typed goes as text, and the server alone reads it. A field left empty is left out. */
export async function readFields(form: HTMLFormElement, fields: Field[]): Promise<JsonObject> {
  const data = new FormData(form);
  const entries: [string, Json][] = [];
  for (const [position, { schema, name }] of fields.entries()) {
    const given = data.get(`field${position}`) ?? "";
    if (given instanceof File) {
      if (given.name) entries.push([name, await uploadOf(given)]);
    } else if (given !== "") {
      const choices = choicesOf(schema);
      // A default that was left alone was not typed, and is not to be read as if it were.
      const typed = given === presetOf(schema) ? (schema.default ?? given) : given;
      entries.push([name, choices ? (choices[Number(given)]?.[0] ?? null) : typed]);
    }
  }
  return Object.fromEntries(entries);
}

function Control({ field, name, form }: { field: Field; name: string; form: string }): ReactNode {
  const { schema, required } = field;
  const choices = choicesOf(schema);
  const isPassword = asksForPassword(schema) || namesPassword(field.name);
  const chosen = choices?.findIndex(([value]) => stringifyJson(value) === stringifyJson(schema.default ?? null));
  const preset = chosen === undefined ? presetOf(schema) : chosen < 0 ? "" : String(chosen);
  // A choice is kept by its position, so its draft is named after what was on offer.
  const draft = `${form} ${field.name} ${stringifyJson(choices ?? null)}`;
  const [value, change] = useDraft(draft, preset);
  const onChange = ({ target }: { target: { value: string } }): void => change(target.value);
  const common = { name, required, autoComplete: "off", value, onChange };
  if (choices)
    return (
      <select {...common}>
        <option value="">Choose</option>
        {choices.map(([choice, label], position) => (
          <option key={stringifyJson(choice)} value={position}>
            {visible(label)}
          </option>
        ))}
      </select>
    );
  if (schema.type === "file") return <input name={name} required={required} type="file" />;
  if (isPassword) return <input name={name} required={required} autoComplete="off" type="password" />;
  if (schema.type === "object" || schema.type === "array") return <textarea {...common} rows={3} placeholder="JSON" />;
  return (
    <input {...common} inputMode={schema.type === "number" || schema.type === "integer" ? "decimal" : undefined} />
  );
}

/** `form` names their drafts. */
export function Fields({ fields, form }: { fields: Field[]; form: string }): ReactNode {
  return fields.map((field, position) => (
    // biome-ignore lint/a11y/noLabelWithoutControl: Control is one.
    <label key={field.name} className="field">
      <span>
        {visible(field.label)}
        {typeof field.schema.description === "string" && (
          <span className="muted"> {visible(field.schema.description)}</span>
        )}
      </span>
      <Control name={`field${position}`} field={field} form={form} />
    </label>
  ));
}
