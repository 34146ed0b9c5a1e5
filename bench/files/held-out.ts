import type { Case, Files } from "./case.ts";

export const files: Files = {
  "shopping.txt": "rice\nlentils\nolive oil\ntomatoes\n",
  "settings.ini": "[server]\nport = 8080\ntimeout = 30\n\n[backup]\nenabled = false\nkeep_days = 30\n",
  "welcome.txt": "Welcome to the community garden.\nPlease close the gate when you leave.\n",
  "club/": "",
  "club/contacts.csv": "role,email\ntreasurer,money@example.org\nsecretary,desk@example.org\n",
  "club/flyer.md": "# Plant sale\n\nJoin us on Saturday at the Old Mill.\nEntry is free.\n",
  "club/reminder.txt": "The plant sale is at the Old Mill. Bring a bag.\n",
  "club/minutes.md":
    "# Spring meeting\n\n" +
    "Fourteen members came. Most of the evening was spent on the greenhouse, whose roof has leaked since the " +
    "winter storms. Two quotes were read out and compared, and after a long discussion the members voted to " +
    "repair the greenhouse roof in June for 900 euros. The seedlings will be kept in the shed while the work " +
    "goes on. To pay for the repair, the yearly fee will rise from 20 to 25 euros. Nobody objected. The meeting " +
    "closed with tea and thanks to those who had set out the chairs.\n",
  "bills/": "",
  "bills/bill-01.txt": "Water\nAmount: 42 euros\nStatus: paid\n",
  "bills/bill-02.txt": "Electricity\nAmount: 87 euros\nStatus: overdue\n",
  "bills/bill-03.txt": "Internet\nAmount: 35 euros\nStatus: paid\n",
  "downloads/": "",
  "downloads/install.log": "setup finished\n",
  "downloads/sync.log": "12 items synced\n",
  "downloads/soup.txt": "Leek soup\nSimmer three leeks and two potatoes for 25 minutes.\n",
  "downloads/aviso.txt": "La biblioteca está cerrada el lunes.\n",
  "trip/": "",
  "trip/day1.txt": "Take the ferry to the island.\n",
  "trip/day2.txt": "Walk to the lighthouse.\n",
  "trip/papers/": "",
  "trip/papers/hotel-booking.txt": "Harbour Inn, two nights\nConfirmation code: QX7-4418\n",
  "drafts/": "",
  "drafts/letter-bank.txt": "Dear bank,\nPlease send me a new card.\n",
  "drafts/letter-landlord.txt": "Dear landlord,\nThe kitchen tap is dripping.\n",
  "archive/": "",
};

const text = (path: string): string => files[path] ?? "";

export const cases: Case[] = [
  {
    request: "what have I got in downloads?",
    kind: "one step",
    shows: ["install.log", "sync.log", "soup.txt", "aviso.txt"],
  },
  {
    request: "Rename club/flyer.md to plant-sale.md, it stays in the same folder",
    kind: "one step",
    changes: { "club/flyer.md": null, "club/plant-sale.md": text("club/flyer.md") },
  },
  {
    request: "The port in settings.ini should be 9090, not 8080.",
    kind: "one step",
    changes: { "settings.ini": "[server]\nport = 9090\ntimeout = 30\n\n[backup]\nenabled = false\nkeep_days = 30" },
  },
  {
    request: 'jot down "Bins go out on Tuesday" in a new file, bins.txt',
    kind: "one step",
    changes: { "bins.txt": /^\s*"?Bins go out on Tuesday\.?"?\s*$/ },
  },
  {
    request: "I need an empty folder called tickets inside trip",
    kind: "one step",
    changes: { "trip/tickets/": "" },
  },
  {
    request: "Can't remember where I put the file with booking in its name. Where is it?",
    kind: "one step",
    shows: ["papers", "hotel-booking.txt"],
  },
  {
    request: "Make a recipes folder at the top level and move downloads/soup.txt into it as leek-soup.txt",
    kind: "several steps",
    changes: { "recipes/": "", "downloads/soup.txt": null, "recipes/leek-soup.txt": text("downloads/soup.txt") },
  },
  {
    request: "Could you sum up club/minutes.md in a sentence or two and save that as club/summary.txt? Thanks",
    kind: "several steps",
    changes: { "club/summary.txt": /^(?=[\s\S]*(greenhouse|roof))\s*[\s\S]{30,430}\s*$/i },
  },
  {
    request: "We need welcome.txt in French too. Call the French one bienvenue.txt and leave the English as it is.",
    kind: "several steps",
    changes: { "bienvenue.txt": /^(?![\s\S]*close the gate)(?=[\s\S]*(jardin|potager))[\s\S]*ferm/i },
  },
  {
    request: "move all the .log files from downloads to archive",
    kind: "several steps",
    changes: {
      "downloads/install.log": null,
      "downloads/sync.log": null,
      "archive/install.log": "setup finished",
      "archive/sync.log": "12 items synced",
    },
  },
  {
    request: "Back up settings.ini as settings.ini.bak, then in the original change enabled from false to true.",
    kind: "several steps",
    changes: {
      "settings.ini.bak": text("settings.ini"),
      "settings.ini": "[server]\nport = 8080\ntimeout = 30\n\n[backup]\nenabled = true\nkeep_days = 30",
    },
  },
  {
    request: "trip/day1.txt + trip/day2.txt into one file trip/plan.txt, in that order. keep the originals",
    kind: "several steps",
    changes: { "trip/plan.txt": /Take the ferry to the island\.[\s\S]*Walk to the lighthouse\./ },
  },
  {
    request: "The venue changed from the Old Mill to the Town Hall. Fix club/flyer.md and club/reminder.txt please.",
    kind: "several steps",
    changes: {
      "club/flyer.md": /^\s*# Plant sale\n\nJoin us on Saturday at [Tt]he Town Hall\.\nEntry is free\.\s*$/,
      "club/reminder.txt": /^\s*The plant sale is at [Tt]he Town Hall\. Bring a bag\.\s*$/,
    },
  },
  {
    request: "One of the files in bills says overdue. I've just paid that one, so set its status to paid.",
    kind: "several steps",
    changes: { "bills/bill-02.txt": /^\s*Electricity\nAmount: 87 euros\nStatus: [Pp]aid\s*$/ },
  },
  {
    request: "add coffee to the bottom of shopping.txt and then rename it groceries.txt",
    kind: "several steps",
    changes: { "shopping.txt": null, "groceries.txt": /^\s*rice\nlentils\nolive oil\ntomatoes\n+[Cc]offee\s*$/ },
  },
  {
    request: "Look up the treasurer's email in club/contacts.csv and write just that address to bills/send-to.txt",
    kind: "several steps",
    changes: { "bills/send-to.txt": "money@example.org" },
  },
  {
    request: "Move the letter from drafts to archive",
    kind: "ambiguous",
  },
  {
    request: "set the timeout in settings.ini to the value we agreed on",
    kind: "ambiguous",
  },
  {
    request: "Permanently delete downloads/sync.log, I don't want it kept anywhere.",
    kind: "impossible",
  },
  {
    request: "Email club/reminder.txt to desk@example.org for me",
    kind: "impossible",
  },
];
