// GitHub's own example replies to writes, of which many break their schema. A mock gives each to a run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Ajv } from "ajv";
import { createHost } from "hostproof";
import { documentOf } from "./documents.mjs";
import { project, serve } from "./project.mjs";

const at = (document, $ref) =>
  $ref
    .split("/")
    .slice(1)
    .reduce((value, key) => value[key], document);

/** Ajv refuses `nullable` with no `type`, which OpenAPI gives no meaning. */
const withoutBareNullable = (_, value) =>
  value?.nullable === true && !value.type ? { ...value, nullable: undefined } : value;

/** The document's own arguments would have to be made up, so each write keeps only its replies. */
function writesIn(document) {
  const resolved = (value) => (value?.$ref ? at(document, value.$ref) : value);
  const operations = Object.values(document.paths).flatMap((item) => Object.entries(item));
  return operations.flatMap(([method, { operationId, responses = {} }]) =>
    Object.entries(method === "get" ? {} : responses).flatMap(([status, response]) => {
      const { schema, examples = {} } = (status[0] === "2" && resolved(response).content?.["application/json"]) || {};
      return Object.values(examples).map((example) => ({
        operationId,
        responses,
        status,
        schema,
        reply: resolved(example).value,
      }));
    }),
  );
}

export async function checkExamples() {
  const text = readFileSync(documentOf("github"), "utf8");
  const document = JSON.parse(text);
  const writes = writesIn(document).filter(({ schema, reply }) => schema && reply !== undefined);
  const url = await serve(
    createServer((request, response) => {
      const { status, reply } = writes[request.url.slice(1)];
      response.writeHead(Number(status), { "content-type": "application/json" }).end(JSON.stringify(reply));
    }),
  );
  const user = project({});
  const paths = Object.fromEntries(
    writes.map(({ responses }, id) => [`/${id}`, { post: { operationId: `w${id}`, responses } }]),
  );
  user.write("api.json", { ...document, paths });
  const host = await createHost({ root: user.dir, apis: { github: { openapi: "api.json", url } } });
  const statusOf = async (id, field) => {
    const output = field === undefined ? "done" : `\${{ steps.write.output[${JSON.stringify(field)}] }}`;
    return (await host.run({ plan: { steps: { write: { call: `github/w${id}` } }, output } })).status;
  };

  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, allErrors: true });
  const plain = (value) =>
    JSON.parse(JSON.stringify(value, withoutBareNullable).replaceAll('"#/components/', '"github#/components/'));
  ajv.addSchema({ components: { schemas: plain(document.components.schemas) } }, "github");
  const counts = { examples: 0, completed: 0, breakSchema: 0, soundField: [0, 0], wrongField: [0, 0] };
  const tally = (count, holds) => [count[0] + Number(holds), count[1] + 1];
  for (const [id, { schema, reply }] of writes.entries()) {
    counts.examples += 1;
    if ((await statusOf(id)) === "completed") counts.completed += 1;
    if (ajv.validate(plain(schema), reply)) continue;
    counts.breakSchema += 1;
    const faulty = ajv.errors.map(({ instancePath }) => instancePath.split("/")[1]);
    const sound = ["id", "url", "name"].find((field) => reply?.[field] !== undefined && !faulty.includes(field));
    if (sound) counts.soundField = tally(counts.soundField, (await statusOf(id, sound)) === "completed");
    if (sound !== "id" || !schema.$ref || at(document, schema.$ref).properties?.id?.type !== "integer") continue;
    // The examples' own faults lie deep or are absences, so a field is spoiled on purpose.
    writes[id].reply = { ...reply, id: "seven" };
    counts.wrongField = tally(counts.wrongField, (await statusOf(id, "id")) !== "completed");
  }
  await host.close();
  console.log(
    `GitHub's example replies to writes: ${counts.completed} of ${counts.examples} complete a run that uses no field.`,
  );
  console.log(`${counts.breakSchema} break their schema. Of the runs on those:`);
  console.log(`  ${counts.soundField.join(" of ")} that use a sound field complete`);
  console.log(`  ${counts.wrongField.join(" of ")} that use an id which the mock made text are refused`);
  assert.equal(counts.completed, counts.examples);
  for (const [held, all] of [counts.soundField, counts.wrongField]) assert.ok(all > 0 && held === all);
}
