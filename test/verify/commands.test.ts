// `verify` and `audit`, through the command line.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { firstHash, sha256 } from "../../src/journal/chain.ts";
import { clauses } from "../../src/verify/contract/clauses.ts";
import { properties } from "../../src/verify/properties.ts";
import { runPlan, shop } from "../cli/shop.ts";
import { project } from "../support/cli.ts";

const verdictsOf = ({ properties }) => Object.fromEntries(properties.map(({ id, verdict }) => [id, verdict]));
const fixture = fileURLToPath(new URL("../fixtures/formats/journal-export-v1.jsonl", import.meta.url));

describe("verify", () => {
  test("prints each verdict, the states and what is assumed", async () => {
    const { code, stdout } = await project().cli(["verify", "--shape", "chain"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^HP4 +holds \(amended\) +AG\(DAG -> AF\(invoke \|\| Skipped\)\)$/m);
    expect(stdout).toMatch(/^ +C9 +holds +The stored records/m);
    expect(stdout).toMatch(/Explored whole\n +chain +[\d,]+ states.*\n\nAssumed\n +An armed deadline/);
  });

  test("--as-printed fails, with stories", async () => {
    const { code, stdout } = await project().cli(["verify", "--as-printed", "--shape", "phases"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /HP2 on the shape "phases" is violated: AG\(Req -> AF Intent\)[\s\S]*The user sends a request/,
    );
  });

  test("a state limit is inconclusive, and fails", async () => {
    const { code, json } = await project().cli(["verify", "--shape", "chain", "--states-max", "50", "--json"]);
    expect([code, json.holds, verdictsOf(json).HP1]).toEqual([1, false, "inconclusive"]);
  });

  test.each([
    [["--export", "mermaid"], /^flowchart TD\n.*CREATED/],
    [["--export", "dot", "--shape", "scopes"], /^digraph \{[\s\S]*pay: IN_PROGRESS[\s\S]*call: reported/],
    [["--export", "dot", "--shape", "phases", "--as-printed"], /HP2[\s\S]*forever/],
    [["--export", "mermaid", "plan.yaml"], /s0 -->\|"after"\| s1/],
  ])("%j draws a graph", async (flags, drawn) => {
    const plan = { steps: { a: { call: "x/y" }, b: { call: "x/y", after: ["a"] } } };
    expect((await project({ "plan.yaml": plan }).cli(["verify", ...flags])).stdout).toMatch(drawn);
  });

  test.each([
    [["--shape", "chian"], /no shape "chian"[\s\S]*Did you mean/],
    [["--deep", "plan.yaml"], /--deep is for the kernel/],
    [["missing.yaml"], /missing\.yaml/],
    [["--playbooks"], /no playbooks/],
  ])("%j exits 2", async (flags, told) => {
    const { code, stderr } = await project().cli(["verify", ...flags]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(told)]);
  });
});

describe("never pay before the check", () => {
  const hasty = { steps: { check: { call: "shop/echo" }, buy: { call: "shop/pay", after: ["check"] } } };
  const careful = { steps: { check: { call: "shop/echo" }, buy: { call: "shop/pay", needs: ["check"] } } };

  test.each([
    { name: "check first", call: "shop/pay", precededBy: "shop/echo" },
    { name: "check first", formula: 'AG(invoked("shop/pay") -> completed("shop/echo"))' },
  ])("%j", async (rule) => {
    const { cli, write, logged } = shop(hasty, { policy: [rule] });
    const refused = await cli(["verify", "plan.yaml", "--json"]);
    const broken = refused.json.properties.filter(({ verdict }) => verdict === "violated");
    expect([refused.code, broken]).toMatchObject([1, [{ plan: "plan", step: "buy" }]]);
    expect(broken[0].counterexample.events.at(-1)).toMatchObject({ step: "buy", state: "IN_PROGRESS" });

    const declined = await cli([...runPlan, "--json"]);
    expect(declined.json).toMatchObject({ status: "declined", problems: [{ step: "buy" }] });
    expect(logged("paid")).toEqual([]);

    write("plan.yaml", careful);
    const started = logged("pid").length;
    expect((await cli(["verify", "plan.yaml", "--offline"])).code).toBe(0);
    expect(logged("pid")).toHaveLength(started);
    const { json } = await cli([...runPlan, "--json"]);
    expect([json.status, verdictsOf(json)["check first"]]).toEqual(["completed", rule.formula && "holds"]);
  });

  test("offline, a plan whose tools were never pinned does not pass", async () => {
    const { code, stderr } = await shop(careful).cli(["verify", "plan.yaml", "--offline"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/not in the lock file[\s\S]*registry lock/)]);
  });
});

describe("audit", () => {
  test("judges a run again, and its export anywhere else", async () => {
    const here = shop({ steps: { big: { call: "shop/big", with: { bytes: 50_000 } }, buy: { call: "shop/pay" } } });
    const { json: run } = await here.cli([...runPlan, "--json"]);
    const stored = await here.cli(["audit", run.run.slice(0, 5), "--export", "run.jsonl", "--json"]);
    expect(stored.json).toMatchObject({ holds: true, replayed: true, finished: true, head: run.head });
    expect(verdictsOf(stored.json)).toEqual(verdictsOf(run));

    const text = here.read("run.jsonl");
    const there = project({
      "run.jsonl": `\uFEFF${text.replaceAll("\n", "\r\n")}`,
      "blob.jsonl": text.replace(/("blob":.*?)xxxxx/, "$1yxxxx"),
    });
    expect((await there.cli(["audit", "run.jsonl", "--head", run.head, "--json"])).json).toEqual(stored.json);
    expect((await there.cli(["audit", "blob.jsonl"])).stderr).toMatch(
      /lacks a large value or a file of entry \d+, or that was edited/,
    );
    expect((await here.cli(["audit", run.run, "--export", "plan.yaml"])).code).toBe(2);
  });

  const lines = () => readFileSync(fixture, "utf8").trimEnd().split("\n");

  /** As someone would who knows the format, and covers their tracks. */
  function rehashed([first, ...rest]) {
    const header = JSON.parse(first);
    let head = firstHash(header.run);
    const links = rest.map((line) => {
      const { entry, payload } = JSON.parse(line);
      head = sha256(head + JSON.stringify(entry));
      return JSON.stringify({ hash: head, entry, payload });
    });
    return [JSON.stringify({ ...header, head, length: links.length }), ...links];
  }

  const audit = (changed, ...flags) =>
    project({ "run.jsonl": changed.join("\n") }).cli(["audit", "run.jsonl", "--json", ...flags]);

  test("a version 1 export opens whole", async () => {
    const { code, json } = await audit(lines());
    expect([code, json.entries, json.properties.length]).toEqual([0, lines().length - 1, properties.length]);
  });

  test.each([
    ["edited", (all) => all.map((line) => line.replace('"amount":5', '"amount":6')), /was edited at entry/],
    ["reordered", (all) => all.with(3, all[4]).with(4, all[3]), /reordered or removed/],
    ["missing an entry", (all) => all.toSpliced(4, 1), /reordered or removed/],
    ["cut short", (all) => all.slice(0, -1), /cut short/],
    ["cut within a line", (all) => all.with(-1, all.at(-1).slice(0, 90)), /cut short/],
    ["forged as nonsense", (all) => rehashed(all.map((line) => line.replace('"tasks":', '"tusks":'))), /did not write/],
  ])("one that was %s is reported, and nothing holds", async (_, change, told) => {
    const { code, json } = await audit(change(lines()));
    expect([code, json.holds, json.problems[0].cause]).toEqual([1, false, expect.stringMatching(told)]);
    expect(Object.values(verdictsOf(json))).not.toContain("holds");
  });

  test("one that was rewritten whole is found out by its head", async () => {
    const forged = rehashed(lines().map((line) => line.replace('"amount":5', '"amount":6')));
    const { code, json } = await audit(forged, "--head", JSON.parse(lines()[0]).head);
    expect([code, json.problems[0].code]).toEqual([1, "JOURNAL_HEAD"]);
  });

  test("one from a later release says so", async () => {
    const { code, json } = await audit(lines().with(0, '{"hostproofJournal":3,"run":"r"}'));
    expect([code, json.problems[0].code]).toEqual([2, "JOURNAL_TOO_NEW"]);
  });
});

test("the docs give each property as it is checked", () => {
  const page = readFileSync(new URL("../../docs/reference/proof.md", import.meta.url), "utf8").replaceAll("\\|", "|");
  for (const { id, formula, printed, meaning } of properties) {
    expect(page).toContain(`| ${id} | ${meaning} | \`${formula}\` |`);
    if (printed) expect(page).toContain(`\`${printed}\``);
  }
  for (const [id, text] of Object.entries(clauses)) expect(page.replaceAll("`", "")).toContain(`| ${id} | ${text} |`);
});
