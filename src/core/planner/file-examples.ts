// A small model copies examples far better than it follows rules, and best when they call the very tools it has.
// These are for the tools of MCP's reference filesystem server. Copying one does no harm: its names are not the
// user's, so the plan becomes a question.
import type { Capability } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Draft } from "./draft.ts";
import { cannot } from "./hints.ts";

export type Example = [request: string, reply: Draft];

type Call = [name: string, args: JsonObject];

const read = (path: string): Call => ["read_text_file", { path }];
const write = (path: string, content: string): Call => ["write_file", { path, content }];
const move = (source: string, destination: string): Call => ["move_file", { source, destination }];
const list = (path: string): Call => ["list_directory", { path }];
const folder = (path: string): Call => ["create_directory", { path }];
const [a, b] = ["${{ steps.a.text }}", "${{ steps.b.text }}"];

const examples: [string, Call[] | Draft][] = [
  ["Which files are here?", [list(".")]],
  [
    "Put a summary of talk.md in short.txt",
    [read("talk.md"), ["host/generate", { text: a, instructions: "Summarise it" }], write("short.txt", b)],
  ],
  [
    "Change red to blue in style.css",
    [["edit_file", { path: "style.css", edits: [{ oldText: "red", newText: "blue" }] }]],
  ],
  ["Join x.txt and y.txt into z.txt", [read("x.txt"), read("y.txt"), write("z.txt", `${a}\n${b}`)]],
  [`Fax memo.txt to Kim\n${cannot("fax")}`, { decline: "No capability can fax." }],
  ['Create a folder trip with a file bag.txt that says "socks"', [folder("trip"), write("trip/bag.txt", "socks")]],
  ["Find the csv files", [["search_files", { path: ".", pattern: "**/*.csv" }]]],
  ['Add the line "see you" to memo.txt', [read("memo.txt"), write("memo.txt", `${a}\nsee you`)]],
  ["Rename the file", { question: "Which file, and to what name?" }],
  ["Save a list of the files in docs as index.txt", [list("docs"), write("index.txt", a)]],
  ["Rename draft.md to final.md", [move("draft.md", "final.md")]],
  ["Make a folder attic and move log.csv into it", [folder("attic"), move("log.csv", "attic/log.csv")]],
  ["Copy plan.md to plan.old", [read("plan.md"), write("plan.old", a)]],
  ["What does docs/faq.md say?", [read("docs/faq.md")]],
];

const names = examples
  .flatMap(([, reply]) => (Array.isArray(reply) ? reply.map(([name]) => name) : []))
  .filter((name) => !name.includes("/"));

/** Nothing unless the best match for the request is of an entity that has all these tools. */
export function fileExamples(best: Capability | undefined, offered: readonly Capability[]): Example[] | undefined {
  const idOf = (name: string): string => (name.includes("/") ? name : `${best?.entity}/${name}`);
  if (!best || !names.every((name) => offered.some(({ id }) => id === idOf(name)))) return undefined;
  return examples.map(([request, reply]) => [
    request,
    Array.isArray(reply)
      ? { steps: reply.map(([name, args], at) => ({ id: "abc".charAt(at), call: idOf(name), with: args })) }
      : reply,
  ]);
}
