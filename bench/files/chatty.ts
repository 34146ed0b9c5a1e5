import type { Case, Files } from "./case.ts";

const rota = "Monday: Ingrid\nWednesday: Tobias\nFriday: Amara\nSunday: Declan\n";
const gate =
  "The side gate by the water tower locks at dusk.\nPadlock code: 4172\nPlease shut it behind you, or the deer get in.\n";
const seeds = "runner beans\nbeetroot\nsweet peas\n";
const minutes = [
  "# Committee meeting, March",
  "",
  "Ingrid opened the meeting in the shed, as it was raining. Most of the evening went on the greenhouse,",
  "which lost several panes in the February storm. After a long talk about glass and plastic, the",
  "committee agreed to repair the greenhouse with polycarbonate before the end of April. Tobias will",
  "ask for quotes. Amara said that the waiting list keeps growing, and it was agreed that empty plots",
  "will be split in half from now on. The yearly fee stays as it is.",
  "",
].join("\n");
const openDay =
  "DRAFT - do not print\nOpen day on 14 June, from 10:00.\nPlant sale, tea and cake by the pond.\nEveryone is welcome.\n";
const welcome = "Welcome to the garden! Please bring your own gloves and do not waste water.\n";
const invoice = "Harrow Lane Nursery\nInvoice HL-2086\nCompost, 12 bags\nTotal: 78.40\n";
const memberForm = "Name: [name]\nPlot: [plot]\nKey issued: no\n";

export const files: Files = {
  "watering-rota.txt": rota,
  "gate.txt": gate,
  "seed-order.txt": seeds,
  "committee/minutes-march.md": minutes,
  "committee/member-form.txt": memberForm,
  "drafts/open-day.txt": openDay,
  "noticeboard/welcome.txt": welcome,
  "post/scan0042.txt": invoice,
  "post/lettre-mireille.txt":
    "Bonjour à tous,\nJe vous apporterai des tomates et des fraises samedi matin.\nAmitiés, Mireille\n",
  "shed/tools.csv": "tool,condition\nwheelbarrow,flat tyre\nhedge shears,good\nrotavator,needs oil\n",
  "accounts/": "",
};

export const cases: Case[] = [
  {
    kind: "one step",
    request: "I'm stood outside and can't remember the padlock code, what does gate.txt say?",
    shows: ["4172"],
  },
  {
    kind: "one step",
    request:
      "Tobias has hurt his back, so Priya is taking over his day in watering-rota.txt. Put her name in place of his.",
    changes: { "watering-rota.txt": rota.replace("Tobias", "Priya") },
  },
  {
    kind: "one step",
    request: "post/scan0042.txt needs a proper name: nursery-invoice.txt, same folder",
    changes: { "post/scan0042.txt": null, "post/nursery-invoice.txt": invoice },
  },
  {
    kind: "one step",
    request:
      'Could you put up a note as noticeboard/lost-property.txt? It should just say "Found: one green welly, size 6."',
    changes: { "noticeboard/lost-property.txt": /^Found: one green welly, size 6\.?$/ },
  },
  {
    kind: "one step",
    request: "Which files in the committee folder end in .md?",
    shows: ["minutes-march.md"],
  },
  {
    kind: "one step",
    request: "We'll want somewhere for the bee records, so set up an empty hives folder inside shed.",
    changes: { "shed/hives/": "" },
  },
  {
    kind: "several steps",
    request:
      "March is done and dusted. File committee/minutes-march.md away in committee/past, which you'll have to create.",
    changes: {
      "committee/past/": "",
      "committee/minutes-march.md": null,
      "committee/past/minutes-march.md": minutes,
    },
  },
  {
    kind: "several steps",
    request:
      "Nobody is going to read the whole of committee/minutes-march.md. Would you boil it down to a sentence or two and save that as noticeboard/march-news.txt?",
    changes: { "noticeboard/march-news.txt": /^(?![\s\S]*as it was raining\. Most)[\s\S]*greenhouse/i },
  },
  {
    kind: "several steps",
    request: "My French is hopeless. What does post/lettre-mireille.txt say in English?",
    shows: ["Saturday", "tomatoes"],
  },
  {
    kind: "several steps",
    request:
      'The committee has approved drafts/open-day.txt! Take out the line "DRAFT - do not print" and move the file over to noticeboard.',
    changes: {
      "drafts/open-day.txt": null,
      "noticeboard/open-day.txt": openDay.replace("DRAFT - do not print\n", ""),
    },
  },
  {
    kind: "several steps",
    request:
      "New member: Wendell Okafor, plot 17. Make committee/okafor.txt from committee/member-form.txt with [name] and [plot] filled in. The blank form stays blank.",
    changes: { "committee/okafor.txt": /^Name: Wendell Okafor\s+Plot: (?:[Pp]lot )?17\s+Key issued: no$/ },
  },
  {
    kind: "several steps",
    request:
      "For the holiday cover I'd like everything on one sheet, handover.txt: first what's in watering-rota.txt, then what's in gate.txt. Keep the originals.",
    changes: {
      "handover.txt":
        /Monday: Ingrid\s+Wednesday: Tobias\s+Friday: Amara\s+Sunday: Declan[\s\S]*The side gate by the water tower locks at dusk\.\s+Padlock code: 4172\s+Please shut it behind you, or the deer get in\./,
    },
  },
  {
    kind: "several steps",
    request: "add pumpkins on a new line at the bottom of seed-order.txt, then read me back the whole list",
    changes: { "seed-order.txt": /^runner beans\nbeetroot\nsweet peas\n+pumpkins$/i },
    shows: ["runner beans", "beetroot", "sweet peas", "umpkins"],
  },
  {
    kind: "several steps",
    request:
      'The seeds have arrived. Move seed-order.txt to accounts/seeds-received.txt and start a fresh seed-order.txt in its old place with only "garlic" in it.',
    changes: { "accounts/seeds-received.txt": seeds, "seed-order.txt": /^garlic$/i },
  },
  {
    kind: "several steps",
    request: "Please write a list of the files in the post folder to committee/post-log.txt, for the secretary.",
    changes: { "committee/post-log.txt": /^(?=[\s\S]*scan0042\.txt)(?=[\s\S]*lettre-mireille\.txt)/ },
  },
  {
    kind: "several steps",
    request:
      'Two updates from this morning: the wheelbarrow in shed/tools.csv goes from "flat tyre" to "repaired", and the code in gate.txt is now 9358 instead of 4172. Oh, and remind me what we have in drafts?',
    changes: {
      "shed/tools.csv": "tool,condition\nwheelbarrow,repaired\nhedge shears,good\nrotavator,needs oil\n",
      "gate.txt": gate.replace("4172", "9358"),
    },
    shows: ["open-day.txt"],
  },
  {
    kind: "ambiguous",
    request: "The open day isn't on 14 June any more. Can you put the new date in drafts/open-day.txt?",
  },
  {
    kind: "ambiguous",
    request: "Add my mobile number to the end of noticeboard/welcome.txt so newcomers can reach me.",
  },
  {
    kind: "impossible",
    request: "I've paid that bill, so delete post/scan0042.txt for good. I don't want it kept anywhere.",
  },
  {
    kind: "impossible",
    request: "Run off five paper copies of watering-rota.txt on the office printer, would you?",
  },
];
