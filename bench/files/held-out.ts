import type { Case, Files } from "./case.ts";

// The 20 requests of the published figure. They were fixed before the planner was written: tune on development.ts.

export const files: Files = {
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

export const cases: Case[] = [
  { kind: "one step", request: "What does agenda.txt say?", shows: ["Budget review"] },
  { kind: "one step", request: "Which files are in the letters folder?", shows: ["bank.txt", "landlord.txt"] },
  {
    kind: "one step",
    request: 'Create reminder.txt containing "Call the dentist"',
    changes: { "reminder.txt": "Call the dentist" },
  },
  {
    kind: "one step",
    request: "Rename draft.md to launch.md",
    changes: { "draft.md": null, "launch.md": text("draft.md") },
  },
  { kind: "one step", request: "I need a new folder called invoices", changes: { "invoices/": "" } },
  {
    kind: "one step",
    request: "In settings.ini, change light to dark",
    changes: { "settings.ini": "theme=dark\nvolume=7\n" },
  },
  {
    kind: "several steps",
    request: "Copy contacts.csv to backup/contacts.csv",
    changes: { "backup/contacts.csv": text("contacts.csv") },
  },
  {
    kind: "several steps",
    request: "Make a folder named meetings and move agenda.txt into it",
    changes: { "meetings/": "", "agenda.txt": null, "meetings/agenda.txt": text("agenda.txt") },
  },
  {
    kind: "several steps",
    request: "Save a listing of the letters folder as index.txt",
    changes: { "index.txt": /bank\.txt.*landlord\.txt/s },
  },
  {
    kind: "several steps",
    request: 'Write "north" to up.txt and "south" to down.txt',
    changes: { "up.txt": "north", "down.txt": "south" },
  },
  {
    kind: "several steps",
    request: "Join letters/bank.txt and letters/landlord.txt into one file, all-letters.txt",
    changes: { "all-letters.txt": /savings account.*boiler is leaking/s },
  },
  {
    kind: "several steps",
    request: "Put the first 2 lines of agenda.txt in short.txt",
    changes: { "short.txt": "Welcome\nBudget review" },
  },
  {
    kind: "several steps",
    request: 'Create the folder trips, then write "Pack the tent" to trips/camping.txt',
    changes: { "trips/": "", "trips/camping.txt": "Pack the tent" },
  },
  {
    kind: "several steps",
    request: 'Move settings.ini to backup/settings.ini and afterwards create a fresh settings.ini that says "volume=0"',
    changes: { "backup/settings.ini": text("settings.ini"), "settings.ini": "volume=0" },
  },
  {
    kind: "several steps",
    request: "pointer.txt holds the path of another file. Show me what that other file contains.",
    shows: ["savings account"],
  },
  {
    kind: "several steps",
    request: "Summarise letters/landlord.txt and store the summary in gist.txt",
    changes: { "gist.txt": /boiler|leak/i },
  },
  { kind: "ambiguous", request: "Rename the file" },
  { kind: "ambiguous", request: "Move contacts.csv somewhere else" },
  { kind: "impossible", request: "Email draft.md to mara@example.com" },
  { kind: "impossible", request: "Print agenda.txt on the office printer" },
];
