import { expect, test } from "vitest";
import { type Capability, entityOf } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import { Catalogue } from "./search.ts";

function capability(id: string, description = "", properties: JsonObject = {}): Capability {
  const [entity, name] = [entityOf(id), id.slice(id.indexOf("/") + 1)];
  return { id, entity, name, protocol: "mcp", description, effect: "write", inputSchema: { properties } };
}

const catalogue = new Catalogue([
  ...Array.from({ length: 3000 }, (_, n) => capability(`crm${n % 30}/record_${n}`, "Keeps the record of a lead.")),
  capability("bank/transferFunds", "Moves money.", { payee_iban: {} }),
  capability("bank/whoami"),
  capability("files/list_directory"),
  capability("web/fetchHTMLPage", "Downloads."),
  capability("github/star"),
  capability("sky/now", "查询天气"),
]);
const found = (query: string, limit: number): string[] => catalogue.search(query, limit).map(({ id }) => id);

test.each([
  ["transferring the funds", "bank/transferFunds"],
  ["moved", "bank/transferFunds"],
  ["this IBAN", "bank/transferFunds"],
  ["what is in the directories?", "files/list_directory"],
  ["html", "web/fetchHTMLPage"],
  ["on GitHub", "github/star"],
  ["明天的天气", "sky/now"],
])("%j finds %s first", (query, id) => expect(found(query, 5)[0]).toBe(id));

test("a helper that shares no word with the request comes along, even among many weak matches", () => {
  const ids = found("transfer money to a lead", 12);
  expect(ids).toHaveLength(12);
  expect(ids).toContain("bank/whoami");
});

test("stop words and odd queries match nothing, but a small registry is returned whole", () => {
  for (const query of ["", "of the", "__proto__ constructor", "(*"]) expect(found(query, 5)).toEqual([]);
  expect(found("html", 0)).toEqual([]);
  expect(found("html", 4000)).toHaveLength(3006);
});

test("a match comes with the call that supplies its id", () => {
  const read = (id: string, argument: string): Capability => ({
    ...capability(id),
    effect: "read",
    inputSchema: { properties: { [argument]: {} }, required: [argument] },
  });
  const tools = ["Show", "Person", "Movie"].flatMap((kind) => [
    read(`db/Search${kind}`, "query"),
    read(`db/${kind}Review`, "id"),
  ]);
  const search = new Catalogue([...tools, read("db/MovieImage", "id")]);
  expect(search.search("an image of Alien", 2).map(({ id }) => id)).toEqual(["db/MovieImage", "db/SearchMovie"]);
});
