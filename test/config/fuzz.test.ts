// Longer: FUZZ_RUNS=20000 FUZZ_SEED=2 npx vitest run test/config/fuzz.test.ts
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ProblemError } from "../../src/common/problem.ts";
import { addEntity, removeEntity } from "../../src/config/edit.ts";
import { loadSettings } from "../../src/config/load.ts";
import { project } from "../support/cli.ts";
import { isolateEnvironment, load } from "./scratch.ts";

isolateEnvironment();

const numRuns = Number(process.env.FUZZ_RUNS ?? 250);
const seed = Number(process.env.FUZZ_SEED ?? 1);

const yaml = readFileSync(new URL("../fixtures/formats/config-v1.yaml", import.meta.url), "utf8");
const servers = {
  inputs: [{ id: "k", default: "d", password: true }],
  servers: {
    a: {
      type: "stdio",
      command: "npx -y a",
      args: ["--key", "${input:k}"],
      env: { TOKEN: "%PATH%" },
      env_vars: ["PATH"],
      cwd: "~",
      timeout: 5,
    },
    b: {
      transport: { type: "sse", url: "https://u:p@b.example?key=k" },
      headers: { Authorization: "Bearer t" },
      oauth: { scopes: ["s"], clientSecret: "s" },
    },
  },
};
const toml =
  '[mcp_servers.a]\ncommand = "x"\nargs = ["y", 1]\nenv = { A = "b" }\n[mcp_servers."b c"]\nurl = "http://b"\ntool_timeout_sec = 1e3\n';

const pieces = [
  "${",
  "${{",
  "}}",
  "${X}",
  "$X_Y",
  "%X_Y%",
  "{env:X}",
  "\0",
  "\ud800 broken",
  "\n",
  "\t",
  ": ",
  "- ",
  "#",
  "&a ",
  "*a",
  "!t ",
  "<<: ",
  "[",
  "{",
  '"',
  "\\",
  "~",
  "*",
  "/",
  "__proto__",
  "constructor",
  "1e999",
  "1979-05-27",
  "http://",
  "%",
];
const word = fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 8 }));
const anything = fc.oneof(
  fc.array(word, { maxLength: 3 }).map((words) => words.join("")),
  fc.jsonValue({ maxDepth: 2 }),
);

const mutatedText = (text: string): fc.Arbitrary<string> =>
  fc
    .array(fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(12), word), { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut), text));

/** Still well-formed, so that the checks behind the parser are reached. */
const mutatedValue = (sample: object): fc.Arbitrary<string> =>
  fc.tuple(fc.noBias(fc.nat(10_000)), anything, fc.option(word, { freq: 2 })).map(([pick, value, key]) => {
    const copy = structuredClone(sample);
    const places: [object, string][] = [];
    const collect = (node: unknown): void => {
      for (const [name, child] of Object.entries(typeof node === "object" && node ? node : {})) {
        places.push([node as object, name]);
        collect(child);
      }
    };
    collect(copy);
    const [parent, name] = places[pick % places.length] as [object, string];
    Reflect.defineProperty(parent, key ?? name, { value, enumerable: true });
    return JSON.stringify(copy);
  });

async function isAccepted(work: () => unknown): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error;
    for (const problem of error.problems)
      expect(problem).toMatchObject({
        file: expect.any(String),
        cause: expect.stringMatching(/\S/),
        remedy: expect.stringMatching(/\S/),
      });
    return false;
  }
}

test.each<[string, string, fc.Arbitrary<string>]>([
  ["a config's text", "hostproof.yaml", mutatedText(yaml)],
  ["a config's values", "hostproof.yaml", mutatedValue(parse(yaml))],
  ["imported JSON's text", "a.json", mutatedText(JSON.stringify(servers, null, 1))],
  ["imported JSON's values", "a.json", mutatedValue(servers)],
  ["imported TOML", "a.toml", mutatedText(toml)],
])(
  "damage to %s ends in settings or in problems",
  async (_, file, damaged) => {
    const { dir, write } = project({ "hostproof.yaml": `import: [${file}]` });
    const outcomes = new Set<boolean>();
    const property = fc.asyncProperty(damaged, async (text) => {
      write(file, text);
      outcomes.add(await isAccepted(() => loadSettings({ config: join(dir, "hostproof.yaml") })));
    });
    await fc.assert(property, { seed, numRuns });
    expect(outcomes.has(true)).toBe(true);
  },
  600_000,
);

test("an edit of a damaged config succeeds or changes nothing", async () => {
  const file = join(project().dir, "hostproof.yaml");
  const property = fc.asyncProperty(mutatedText(yaml), fc.boolean(), async (text, adds) => {
    writeFileSync(file, text);
    const before = readFileSync(file);
    const changed = await isAccepted(() =>
      adds ? addEntity(file, "agents", "new", { url: "http://a" }) : removeEntity(file, "tax"),
    );
    expect(before.equals(readFileSync(file))).toBe(!changed);
  });
  await fc.assert(property, { seed, numRuns: Math.ceil(numRuns / 5) });
}, 600_000);

test.each(["${", "${{", "${A:-", "{env:", "%A", "YOUR_", "<", "a ", '"', "-", "."])(
  "a long run of %j does not stall the readers",
  async (piece) => {
    const long = piece.repeat(90_000 / piece.length);
    const server = { command: `a ${long}`, args: [long, "--x", long], env: { [long]: long } };
    expect((await load("import: [a.json]", { "a.json": { [long]: server } })).entities).toHaveLength(1);
    expect(await isAccepted(() => load({ mcpServers: { a: server }, model: long }))).toBe(false);
  },
);
