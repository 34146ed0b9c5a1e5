import type { Case, Files } from "./case.ts";

// The requests to tune on.

export const files: Files = {
  "todo.txt": "buy milk\nfix bike\nwater plants\n",
  "poem.txt": "Roses are red\nThe sea is wide\n",
  "app.conf": "port=8080\nmode=debug\n",
  latest: "reports/june.md",
  "reports/may.md": "Sales fell in May.\n",
  "reports/june.md": "Sales doubled in June thanks to the new shop.\n",
  "old/": "",
};

const text = (path: string): string => files[path] ?? "";
const one = "one step";
const several = "several steps";

export const cases: Case[] = [
  { kind: one, request: "show me poem.txt", shows: ["Roses are red"] },
  { kind: one, request: "list everything under reports", shows: ["may.md", "june.md"] },
  { kind: one, request: "how big is todo.txt?", shows: ["size"] },
  { kind: one, request: "Save the words 'hello there' as greeting.txt", changes: { "greeting.txt": "hello there" } },
  {
    kind: one,
    request: "move todo.txt into the old folder",
    changes: { "todo.txt": null, "old/todo.txt": text("todo.txt") },
  },
  { kind: one, request: "Replace 8080 with 9090 in app.conf", changes: { "app.conf": "port=9090\nmode=debug" } },
  {
    kind: one,
    request: "poem.txt should be called verse.txt",
    changes: { "poem.txt": null, "verse.txt": text("poem.txt") },
  },
  { kind: several, request: "Make a copy of app.conf named app.bak", changes: { "app.bak": text("app.conf") } },
  { kind: several, request: "copy poem.txt into the folder old", changes: { "old/poem.txt": text("poem.txt") } },
  {
    kind: several,
    request: "Create a directory art, then put poem.txt there",
    changes: { "art/": "", "poem.txt": null, "art/poem.txt": text("poem.txt") },
  },
  {
    kind: several,
    request: "Write the names of the files in reports to names.txt",
    changes: { "names.txt": /june\.md.*may\.md/s },
  },
  { kind: several, request: "Add two directories: src and test", changes: { "src/": "", "test/": "" } },
  { kind: several, request: "Combine todo.txt and poem.txt in both.txt", changes: { "both.txt": /buy milk.*Roses/s } },
  { kind: several, request: "Store the last line of app.conf in mode.txt", changes: { "mode.txt": /^(mode=debug)?$/ } },
  {
    kind: several,
    request: "Translate poem.txt into Spanish and save it as poema.txt",
    changes: { "poema.txt": /rosas|mar/i },
  },
  {
    kind: several,
    request: 'Append "call mum" to todo.txt',
    changes: { "todo.txt": /buy milk.*water plants.*call mum/s },
  },
  { kind: several, request: "Read the file whose name is stored in latest", shows: ["doubled"] },
  {
    kind: several,
    request: "Rename todo.txt to done.txt and app.conf to app.cfg",
    changes: { "todo.txt": null, "done.txt": text("todo.txt"), "app.conf": null, "app.cfg": text("app.conf") },
  },
  { kind: several, request: "Summarise each file in reports", shows: ["May", "June"] },
  { kind: "ambiguous", request: "Make a new folder" },
  { kind: "ambiguous", request: "Give poem.txt a different name" },
  { kind: "ambiguous", request: "write it down" },
  { kind: "impossible", request: "Upload todo.txt to Dropbox" },
  { kind: "impossible", request: "Delete poem.txt" },
  { kind: "impossible", request: "Play some jazz" },
];
