import { expect, test } from "vitest";
import { alarms, findingOf, n8n, reportOf } from "./support.ts";

const Start = "webhook";
const retry = { retryOnFail: true, typeVersion: 4.2 };
const post = { method: "POST", url: "https://shop.example/orders" };
const header = (value) => ({
  sendHeaders: true,
  headerParameters: { parameters: [{ name: "Idempotency-Key", value }] },
});
const json = (jsonHeaders) => ({ sendHeaders: true, specifyHeaders: "json", jsonHeaders });
const body = (jsonBody) => ({ sendBody: true, specifyBody: "json", jsonBody });
const pay = (parts, settings = retry) => ["httpRequest", { ...post, ...parts }, settings];
const set = (value) => ["set", { assignments: { assignments: [{ name: "key", value }] } }];

const alone = (parts) => n8n({ Start, Pay: pay(parts) }, "Start > Pay");
const after = (Make, key) => n8n({ Start, Make, Pay: pay(header(key)) }, "Start > Make > Pay");
const split = (key, Make = "noOp") =>
  n8n({ Start, Make, Split: "splitOut", Pay: pay(header(key)) }, "Start > Make > Split > Pay");
const splitThen = (Make) =>
  n8n({ Start, Split: "splitOut", Make, Pay: pay(header("={{ $json.key }}")) }, "Start > Split > Make > Pay");
const looped = (key) =>
  n8n(
    { Start, Split: "splitOut", Loop: "splitInBatches", Pay: pay(header(key)) },
    "Start > Split > Loop:1 > Pay > Loop",
  );
const returning = (key, Make, to) =>
  n8n(
    {
      Start,
      Make,
      Pay: pay(header(key), { onError: "continueErrorOutput", typeVersion: 4.2 }),
      Max: ["if", { conditions: "={{ $runIndex > 3 }}" }],
    },
    `Start > Make > Pay:1 > Max:1 > ${to}`,
  );
const uuid = ["crypto", { action: "generate", dataPropertyName: "key" }];

const changing = /a new idempotency key/;
const absent = /up to 3 times\. /;

test.each([
  ["the clock", alone(header("={{ $now.toMillis() }}")), changing],
  ["the clock beside an id", alone(header("={{ $json.id }}-{{ Date.now() }}")), changing],
  ["a new Date", alone(header("={{ new Date().toISOString() }}")), changing],
  ["chance", alone(header("={{ Math.random().toString(36) }}")), changing],
  ["chance, in JSON headers", alone(json('={"Idempotency-Key": "{{ crypto.randomUUID() }}"}')), changing],
  ["the clock, in an object", alone(body("={{ { id: $json.id, idempotency_key: DateTime.now() } }}")), changing],
  ["the clock, in the URL", alone({ url: "=https://shop.example/?idempotency_key={{ $now }}&a=1" }), changing],
  ["$runIndex, when a failure returns", returning("={{ $json.id }}{{ $runIndex }}", "noOp", "Pay"), changing],
  ["a UUID that a failure makes anew", returning("={{ $json.key }}", uuid, "Make"), changing],
  [
    "code that a failure runs anew",
    returning("={{ $json.key }}", ["code", { jsCode: "return { key: Date.now() }" }], "Make"),
    changing,
  ],
  ["nothing", alone(header("")), absent],
  ["headers that are switched off", alone({ ...header("={{ $json.id }}"), sendHeaders: false }), absent],
  ["a mere mention", alone({ url: "https://shop.example/not-idempotent" }), absent],
  ["fixed text", alone(header("order-1")), /every execution/],
  ["braces with no =", alone(header("{{ $json.id }}")), /every execution/],
  ["the workflow's id and a position", alone(header("={{ $workflow.id }}-{{ $itemIndex }}")), /every execution/],
  ["fixed text beside other data", alone(body('={"idempotency_key": "a", "id": {{ $json.id }}}')), /every execution/],
  ["a field that is fixed", after(set("abc"), "={{ $json.key }}"), /every execution/],
  ["the execution, for several items", split("={{ $execution.id }}"), /several items/],
  ["the first item, for several", split("={{ $input.first().json.id }}"), /several items/],
  ["the item that they were split from", split("={{ $('Start').item.json.id }}"), /several items/],
  ["a UUID from before the split", split("={{ $('Make').item.json.key }}", uuid), /several items/],
  ["a field that holds the execution", splitThen(set("={{ $execution.id }}")), /several items/],
  ["a position, in a loop", looped("={{ $execution.id }}-{{ $itemIndex }}"), /each batch/],
])("a key made of %s protects nothing", async (_, workflow, explanation) => {
  const report = await reportOf(workflow);
  expect(alarms(report)).toEqual(["X1 possible Pay"]);
  expect(findingOf(report, "X1").explanation).toMatch(explanation);
});

test.each([
  ["the item's id", split("={{ $json.id }}")],
  ["the item's id, by its node", split('={{ $("Split").item.json["id"] }}')],
  ["the item's date", alone(header("={{ new Date($json.created).getTime() }}"))],
  ["the item's id, beside a time", alone(body('={"idempotency_key": "{{ $json.id }}", "at": "{{ $now }}"}'))],
  ["the execution, for one item", alone(header("={{ $execution.id }}"))],
  ["the first item, for one", alone(header("={{ $('Start').first().json.id }}"))],
  ["the execution and a position", split("={{ $execution.id }}-{{ $itemIndex }}")],
  ["a UUID from an earlier node", splitThen(uuid)],
  ["a UUID that a failure keeps", returning("={{ $json.key }}", uuid, "Pay")],
  ["the item's id, in a loop", looped("={{ $json.id }}")],
  ["the item's id, by its loop", looped("={{ $('Loop').item.json.id }}")],
  ["the batch's first item, in a loop", looped("={{ $input.first().json.id }}")],
  ["the execution and the round, in a loop", looped("={{ $execution.id }}-{{ $runIndex }}")],
])("a key made of %s is sound", async (_, workflow) => {
  expect(findingOf(await reportOf(workflow), "X1").verdict).toBe("holds");
});
