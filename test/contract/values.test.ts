// Any JSON value and any bytes come out of each protocol as they went into any other, also across a restart.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ExactNumber, type HostFunction } from "../../src/index.ts";
import { ended, folder, hostWith } from "./host.ts";
import { a2aPeer, grpcPeer, mcpPeer, member, restPeer, type WireValue } from "./wire-peers.ts";

const oddTexts = [
  "__proto__",
  "constructor",
  "toJSON",
  "",
  "\0",
  "1.10",
  "007",
  "${{ 1 }}",
  '"\\',
  "\u2028🙂",
  "\ud800",
];
const text = fc
  .oneof(fc.constantFrom(...oddTexts), fc.string({ unit: "binary", maxLength: 5 }))
  .map((it) => JSON.stringify(it));
const oddNumbers = [
  "9007199254740993",
  "-9223372036854775808",
  "0.1000000000000000000001",
  "1E400",
  "1e-400",
  "1.50",
  "1e21",
];
const number = fc.oneof(
  fc.constantFrom(...oddNumbers),
  fc.stringMatching(/^-?[1-9]\d{0,24}(\.\d{1,24})?([eE][-+]?\d{1,3})?$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
);
/** JSON as text, so that a number may have any spelling. */
const { json } = fc.letrec<{ json: string }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, number, fc.constantFrom("null", "true", "false")),
    fc.array(tie("json"), { maxLength: 3 }).map((items) => `[${items.join(",")}]`),
    fc
      .uniqueArray(fc.tuple(text, tie("json")), { selector: ([key]) => key, maxLength: 3 })
      .map((fields) => `{${fields.map((field) => field.join(":")).join(",")}}`),
  ),
}));

const samples: [json: string, bytes: Uint8Array][] = [
  [`{${oddTexts.slice(0, -1).map((it) => `${JSON.stringify(it)}:[${JSON.stringify(it)},{}]`)}}`, new Uint8Array()],
  [`[${oddNumbers}]`, Buffer.from("\ufeff1.10\r\n")],
  ['{"\\udc00":"\\ud800"}', Uint8Array.from({ length: 256 }, (_, byte) => byte)],
  ...fc.sample(fc.tuple(json, fc.uint8Array()), { seed: 13, numRuns: 9 }),
];

const tokens = /"(?:[^"\\]|\\.)*"|(-?)(\d+)\.?(\d*)(?:[eE]([-+]?\d+))?/g;

/** Reads JSON with none of the product's code. Each number becomes one text for its value, and each string is marked. */
const exactly = (source: string) =>
  JSON.parse(
    source.replace(tokens, (token, sign, whole, fraction, power = 0) => {
      if (whole === undefined) return `"$${token.slice(1)}`;
      const all = `${whole}${fraction}`.replace(/^0+/, "");
      const digits = all.replace(/0+$/, "");
      return digits ? `"${sign}${digits}e${Number(power) - fraction.length + all.length - digits.length}"` : '"0"';
    }),
  );

/** Protocol Buffers hold a number as a double, and text as UTF-8. */
const fitsProtobuf = (source: string): boolean =>
  [...source.matchAll(tokens)].every(([token, sign]) =>
    sign === undefined ? !/\p{Cs}/u.test(JSON.parse(token)) : exactly(JSON.stringify(Number(token))) === exactly(token),
  );

function toWire(value: unknown): WireValue {
  if (Array.isArray(value)) return { list: { all: value.map(toWire) } };
  if (value === null) return { nil: 0 };
  if (typeof value === "object")
    return { fields: { all: Object.entries(value).map(([key, item]) => ({ key, value: toWire(item) })) } };
  return typeof value === "number"
    ? { number: value }
    : typeof value === "string"
      ? { text: value }
      : { flag: value === true };
}

function fromWire({ list, fields, number, text, flag }: WireValue = {}): unknown {
  if (list) return (list.all ?? []).map(fromWire);
  if (fields) return Object.fromEntries((fields.all ?? []).map(({ key = "", value }) => [key, fromWire(value)]));
  return number ?? text ?? flag ?? null;
}

/** A program's value for some JSON, in which every number is an `ExactNumber`. */
const toProgram = (source: string): unknown =>
  JSON.parse(
    source.replace(tokens, (token, sign) => (sign === undefined ? token : `{"a number":"${token}"}`)),
    (_, value) => (value?.["a number"] ? new ExactNumber(value["a number"]) : value),
  );

function fromProgram(value: unknown): string {
  if (value instanceof ExactNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(fromProgram)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${fromProgram(item)}`)}}`;
}

/** Peers that give a sample by its number, and note under a key what they are given. */
async function startPeers() {
  const taken = new Map<string, { value?: unknown; hex?: string }>();
  const take = (key: string, got: object): void => void taken.set(key, { ...taken.get(key), ...got });
  const hexOf = (bytes: Uint8Array = new Uint8Array()): string => Buffer.from(bytes).toString("hex");
  const sample = (key: string) => {
    const [source, bytes] = samples[Number(key)] ?? [];
    if (source === undefined || !bytes) throw new Error(`There is no sample ${key}.`);
    return { source, bytes: Buffer.from(bytes), base64: Buffer.from(bytes).toString("base64") };
  };
  const binary = "application/octet-stream";

  const inputSchema = { type: "object", properties: { file: { type: "string", contentEncoding: "base64" } } };
  const mcp = await mcpPeer([{ name: "give" }, { name: "take", inputSchema }], (body) => {
    const { name, arguments: args } = JSON.parse(body).params;
    if (name === "take") {
      take(args.key, { value: exactly(body).$params.$arguments.$value, hex: hexOf(Buffer.from(args.file, "base64")) });
      return member("result", { content: [] });
    }
    const { source, base64 } = sample(args.key);
    const block = JSON.stringify({ type: "resource", resource: { uri: "file:///f", blob: base64 } });
    return `"result":{"content":[${block}],"structuredContent":{"value":${source}}}`;
  });

  const a2a = await a2aPeer(["give", "take"], (body) => {
    const { parts, metadata } = JSON.parse(body).params.message;
    const part = (all: Record<string, never>[], kind: string) => all.find((it) => kind in it)?.[kind] ?? "";
    const key = part(parts, "text");
    const reply = (all: string): string =>
      `"result":{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[${all}]}}`;
    if (metadata.skill === "give") {
      const { source, base64 } = sample(key);
      return reply(`{"data":{"value":${source}}},{"raw":"${base64}","mediaType":"${binary}"}`);
    }
    const { $value } = Object(part(exactly(body).$params.$message.$parts, "$data"));
    take(key, { value: $value, hex: hexOf(Buffer.from(part(parts, "raw"), "base64")) });
    return reply('{"text":"taken"}');
  });

  const parameters = [{ name: "key", in: "query", schema: { type: "string" } }];
  const both = (what: string, type: string, schema: object): object => ({
    get: { operationId: `give${what}`, parameters },
    post: { operationId: `take${what}`, parameters, requestBody: { content: { [type]: { schema } } } },
  });
  const paths = {
    "/value": both("Value", "application/json", { type: "object" }),
    "/file": both("File", binary, { type: "string", format: "binary" }),
  };
  const rest = await restPeer(paths, ({ method, url, body, bytes }, response) => {
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    const [isFile, key] = [pathname === "/file", searchParams.get("key") ?? ""];
    if (method === "POST") take(key, isFile ? { hex: hexOf(bytes) } : { value: exactly(body).$value });
    if (method === "POST") return response.writeHead(204).end();
    response.writeHead(200, { "content-type": isFile ? binary : "application/json" });
    return response.end(isFile ? sample(key).bytes : `{"value":${sample(key).source}}`);
  });

  const grpc = await grpcPeer((method, { key = "", value, file }, done) => {
    if (method === "Give")
      return done(null, { value: toWire(JSON.parse(sample(key).source)), file: sample(key).bytes });
    take(key, { value: exactly(JSON.stringify(fromWire(value))), hex: hexOf(file) });
    return done(null, {});
  });

  const functions: Record<string, HostFunction> = {
    "code/give": { run: ({ key }) => ({ value: toProgram(sample(key).source), file: sample(key).bytes }) },
    "code/take": {
      run: ({ key, value, file }) => take(key, { value: exactly(fromProgram(value)), hex: hexOf(file.bytes) }),
    },
  };
  const options = {
    mcpServers: { mcp: { url: mcp.endpoint.url } },
    agents: { a2a: { url: a2a.endpoint.url } },
    apis: {
      rest: { url: rest.endpoint.url, openapi: rest.endpoint.openapi },
      grpc: { url: grpc.endpoint.url, proto: grpc.endpoint.proto },
    },
    functions,
  };
  return { options, taken };
}

type Step = { call: string; with: object };
const value = "${{ steps.give0.output.value }}";

/** The steps that fetch a sample, where its file then is, and the steps that hand a value and a file over. */
const protocols: Record<string, { give(key: string): Step[]; file?: string; take(key: string, file: string): Step[] }> =
  {
    mcp: {
      give: (key) => [{ call: "mcp/give", with: { key } }],
      take: (key, file) => [{ call: "mcp/take", with: { key, value, file } }],
    },
    a2a: {
      give: (text) => [{ call: "a2a/give", with: { text } }],
      take: (text, file) => [{ call: "a2a/take", with: { text, data: { value, file } } }],
    },
    rest: {
      give: (key) => ["Value", "File"].map((what) => ({ call: `rest/give${what}`, with: { key } })),
      file: "${{ steps.give1.output }}",
      take: (key, file) => [
        { call: "rest/takeValue", with: { key, body: { value } } },
        { call: "rest/takeFile", with: { key, body: file } },
      ],
    },
    grpc: {
      give: (key) => [{ call: "grpc/Peer.Give", with: { key } }],
      // On the wire, empty bytes are no bytes.
      file: "${{ size(steps.give0.files) > 0 ? steps.give0.files[0] : steps.give0.output.file }}",
      take: (key, file) => [{ call: "grpc/Peer.Take", with: { key, value, file } }],
    },
    code: {
      give: (key) => [{ call: "code/give", with: { key } }],
      take: (key, file) => [{ call: "code/take", with: { key, value, file } }],
    },
  };

const deliveries = Object.entries(protocols).flatMap(([to, { take }]) =>
  ["before", "after"].map((when) => ({ to, take, when, id: `${to}_${when}` })),
);

test.each(Object.entries(protocols))("from %s", async (from, { give, file = "${{ steps.give0.files[0] }}" }) => {
  const { options, taken } = await startPeers();
  const data = folder();
  const cases = samples
    .map(([source, bytes], at) => ({ source, bytes, at }))
    .filter(({ source }) => from !== "grpc" || fitsProtobuf(source));

  const first = await hostWith(options, data);
  const waiting = [];
  for (const { at } of cases) {
    const named = (id: string, steps: Step[], more = {}) => steps.map((step, n) => [id + n, { ...step, ...more }]);
    const steps = Object.fromEntries([
      ...named("give", give(String(at))),
      ["pause", { call: "host/ask", with: { prompt: "Go on?" } }],
      ...deliveries.flatMap(({ take, when, id }) =>
        named(id, take(`${id} ${at}`, file), { optional: true, needs: when === "after" ? ["pause"] : [] }),
      ),
    ]);
    waiting.push(ended("waiting", await first.run({ plan: { steps } })));
  }
  await first.close();

  const second = await hostWith(options, data);
  for (const [index, { source, bytes, at }] of cases.entries()) {
    const { run = "", waiting: [wait] = [] } = waiting[index] ?? {};
    const { steps } = ended("completed", await second.answer(run, wait?.id ?? "", "yes"));
    for (const { to, id } of deliveries) {
      const [got, step] = [taken.get(`${id} ${at}`), steps[`${id}0`]];
      const about = `${id}: ${source}: ${step?.reason}`;
      if (to === "grpc" && !fitsProtobuf(source))
        expect([got, step?.state, step?.effect], about).toEqual([undefined, "ERROR", "none"]);
      else expect(got, about).toEqual({ value: exactly(source), hex: Buffer.from(bytes).toString("hex") });
    }
  }
});
