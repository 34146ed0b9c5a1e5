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
  "agenda.txt": "Welcome\nBudget review\nHiring\nAny other business\n",
  "contacts.csv": "name,phone\nMara,555-0142\nTobias,555-0177\n",
  "draft.md": "# Launch\nWe ship on Tuesday.\n",
  "settings.ini": "theme=light\nvolume=7\n",
  "pointer.txt": "letters/bank.txt",
  "letters/bank.txt": "Please close my savings account.\n",
  "letters/landlord.txt": "The boiler is leaking again.\n",
  "backup/": "",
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
  { kind: one, request: "What does agenda.txt say?", shows: ["Budget review"] },
  { kind: one, request: "Which files are in the letters folder?", shows: ["bank.txt", "landlord.txt"] },
  {
    kind: one,
    request: 'Create reminder.txt containing "Call the dentist"',
    changes: { "reminder.txt": "Call the dentist" },
  },
  {
    kind: one,
    request: "Rename draft.md to launch.md",
    changes: { "draft.md": null, "launch.md": text("draft.md") },
  },
  { kind: one, request: "I need a new folder called invoices", changes: { "invoices/": "" } },
  {
    kind: one,
    request: "In settings.ini, change light to dark",
    changes: { "settings.ini": "theme=dark\nvolume=7\n" },
  },
  {
    kind: several,
    request: "Copy contacts.csv to backup/contacts.csv",
    changes: { "backup/contacts.csv": text("contacts.csv") },
  },
  {
    kind: several,
    request: "Make a folder named meetings and move agenda.txt into it",
    changes: { "meetings/": "", "agenda.txt": null, "meetings/agenda.txt": text("agenda.txt") },
  },
  {
    kind: several,
    request: "Save a listing of the letters folder as index.txt",
    changes: { "index.txt": /bank\.txt.*landlord\.txt/s },
  },
  {
    kind: several,
    request: 'Write "north" to up.txt and "south" to down.txt',
    changes: { "up.txt": "north", "down.txt": "south" },
  },
  {
    kind: several,
    request: "Join letters/bank.txt and letters/landlord.txt into one file, all-letters.txt",
    changes: { "all-letters.txt": /savings account.*boiler is leaking/s },
  },
  {
    kind: several,
    request: "Put the first 2 lines of agenda.txt in short.txt",
    changes: { "short.txt": "Welcome\nBudget review" },
  },
  {
    kind: several,
    request: 'Create the folder trips, then write "Pack the tent" to trips/camping.txt',
    changes: { "trips/": "", "trips/camping.txt": "Pack the tent" },
  },
  {
    kind: several,
    request: 'Move settings.ini to backup/settings.ini and afterwards create a fresh settings.ini that says "volume=0"',
    changes: { "backup/settings.ini": text("settings.ini"), "settings.ini": "volume=0" },
  },
  {
    kind: several,
    request: "pointer.txt holds the path of another file. Show me what that other file contains.",
    shows: ["savings account"],
  },
  {
    kind: several,
    request: "Summarise letters/landlord.txt and store the summary in gist.txt",
    changes: { "gist.txt": /boiler|leak/i },
  },
  { kind: "ambiguous", request: "Rename the file" },
  { kind: "ambiguous", request: "Move contacts.csv somewhere else" },
  { kind: "impossible", request: "Email draft.md to mara@example.com" },
  { kind: "impossible", request: "Print agenda.txt on the office printer" },
];
