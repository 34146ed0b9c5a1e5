// The program that the conformance tool runs: our adapter, used as the runtime uses it. The server's URL comes last.
import { connect } from "../../dist/src/communication/connect.js";
import { signIn } from "../../dist/src/communication/mcp/sign-in.js";

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const oauth = { clientId: given.client_id, clientSecret: given.client_secret };
// Settings that a user would write in the config. This URL is only the client's name: nothing fetches it.
if (scenario === "auth/basic-cimd") oauth.clientId = "https://conformance-test.local/client-metadata.json";
if (scenario === "auth/client-credentials-basic") oauth.grant = "client_credentials";
const endpoint = { kind: "mcp-http", url: process.argv.at(-1), headers: {}, oauth };
const state = new Map();
const vault = {
  headers: () => ({}),
  env: () => ({}),
  read: (key) => state.get(key),
  write: (key, value) => state.set(key, value),
};
const context = { entity: "peer", vault, outputBytesMax: 1 << 20, onStale() {}, log: console.error };
const never = new AbortController().signal;
const exchange = { cancel: never, drop: never, onHandle() {}, onProgress() {} };
const connection = connect(endpoint, context);
let signIns = 0;

/** Plays a person who signs in when asked to, and gives up after three times. */
async function signedIn(work) {
  for (;;) {
    const result = await work();
    if (result.problem?.code !== "AUTH_REQUIRED" || ++signIns > 3) return result;
    const problem = await signIn(endpoint, context, {
      onUrl: (url) => fetch(url).then((page) => page.text(), console.error),
    });
    if (problem) return { problem };
  }
}

const samples = { number: 2, integer: 2, boolean: true, string: "sample" };
const fill = ({ properties = {} } = {}) =>
  Object.fromEntries(
    Object.entries(properties).flatMap(([name, field]) => ("default" in field ? [] : [[name, samples[field.type]]])),
  );

function callsFor(offers) {
  const echo = offers.find(({ name }) => name === "json_schema_echo");
  if (echo) return [{ name: echo.name, arguments: { schema: offers.find((offer) => offer !== echo).inputSchema } }];
  // This scenario's server can only list.
  if (scenario === "json-schema-ref-no-deref") return [];
  return given.toolCalls ?? offers.map(({ name, inputSchema }) => ({ name, arguments: fill(inputSchema) }));
}

function check({ problem }) {
  if (!problem) return;
  console.error(problem.code, problem.cause);
  process.exitCode = 1;
}

const described = await signedIn(() => connection.describe(never));
check(described);
for (const { name, arguments: args } of described.ok ? callsFor(described.profile.offers) : []) {
  const call = { name, args, effect: "write", actionId: name };
  let outcome = await signedIn(() => connection.invoke(call, exchange));
  while (outcome.kind === "question")
    outcome = await connection.answer(call, outcome.resume, fill(outcome.question.schema), exchange);
  check(outcome);
}
await connection.close();
