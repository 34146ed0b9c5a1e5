import type { Case, Files } from "./case.ts";

const shopping: string = "oat milk\nlemons\nbin bags\ncoffee beans\n";
const boiler: string =
  "Boiler service record\nEngineer: Tomasz Wrona\nPhone: 01632 960418\nLast service: 14 October 2024\n";
const sitter: string =
  "Feed Biscuit at 7am and 6pm.\nBiscuit hides under the stairs.\nThe spare key is at number 12.\n";
const water: string = "Company: Clearbrook Water\nAmount: 38.20\nStatus: paid\n";
const power: string = "Company: Voltara Energy\nAmount: 91.45\nStatus: unpaid\n";
const broadband: string = "Company: Fibrenest\nAmount: 27.10\nStatus: unpaid\n";
const meeting: string =
  "Book club, 6 May\nWe met at the library and mostly talked about the ending.\n" +
  "After a close vote, the next book is Piranesi.\nHelen will host, on 3 June.\n";
const members: string = "name,email\nHelen,helen@example.org\nOmar,omar@example.org\nBea,bea@example.org\n";
const booking: string = "Hotel Miradouro, Porto\nCheck-in: 12 September\nNights: 4\nReference: QX7421\n";
const scan: string = "Warranty for the Kelvo dishwasher\nSerial number: DW-55803\nValid until March 2027\n";

export const files: Files = {
  "shopping.txt": shopping,
  "home/boiler.txt": boiler,
  "home/cat-sitter.txt": sitter,
  "bills/water.txt": water,
  "bills/power.txt": power,
  "bills/broadband.txt": broadband,
  "bookclub/may-meeting.md": meeting,
  "bookclub/members.csv": members,
  "travel/porto.txt": booking,
  "downloads/scan0042.txt": scan,
  "downloads/lentil-soup.md": "# Lentil soup\n\nFry an onion, add red lentils and stock, and simmer for 25 minutes.\n",
};

/** A text that matches every pattern in `wanted` and none in `unwanted`, in any case. */
function holds(wanted: string[], unwanted: string[] = []): RegExp {
  const checks: string[] = [...wanted.map((text) => `(?=.*${text})`), ...unwanted.map((text) => `(?!.*${text})`)];
  return new RegExp(`^${checks.join("")}`, "is");
}

/** These lines in this order and nothing else, in any case, blank lines aside. */
function lines(...patterns: string[]): RegExp {
  return new RegExp(`^${patterns.join("\\s*\\n\\s*")}$`, "i");
}

export const cases: Case[] = [
  {
    request: "show me what's in home/cat-sitter.txt",
    kind: "one step",
    shows: ["7am and 6pm", "under the stairs", "number 12"],
  },
  {
    request: "What have I got sitting in the downloads folder?",
    kind: "one step",
    shows: ["scan0042.txt", "lentil-soup.md"],
  },
  {
    request: "Rename travel/porto.txt to porto-hotel.txt please",
    kind: "one step",
    changes: { "travel/porto.txt": null, "travel/porto-hotel.txt": booking },
  },
  {
    request: "I need a new folder called garden inside home",
    kind: "one step",
    changes: { "home/garden/": "" },
  },
  {
    request: 'Jot down "Green bin goes out on Thursdays" in a new file, home/bins.txt',
    kind: "one step",
    changes: { "home/bins.txt": /^Green bin goes out on Thursdays\.?$/ },
  },
  {
    request: "In shopping.txt swap the lemons for limes",
    kind: "one step",
    changes: { "shopping.txt": shopping.replace("lemons", "limes") },
  },
  {
    request: "What's the phone number of the guy who serviced our boiler? It's somewhere in the home folder.",
    kind: "several steps",
    shows: ["960418"],
  },
  {
    request: "Ravi has joined the book club, can you add him to the bottom of the members list? ravi@example.org",
    kind: "several steps",
    changes: { "bookclub/members.csv": `${members}Ravi,ravi@example.org` },
  },
  {
    request: "make a recipes folder at the top level and move the soup recipe from downloads into it",
    kind: "several steps",
    changes: {
      "recipes/": "",
      "downloads/lentil-soup.md": null,
      "recipes/lentil-soup.md": files["downloads/lentil-soup.md"] ?? "",
    },
  },
  {
    request:
      "Add up the amounts of all the bills in the bills folder, paid or not, and save the sum as bills/total.txt",
    kind: "several steps",
    changes: { "bills/total.txt": holds(["(?<!\\d)156[.,]75(?!\\d)"]) },
  },
  {
    request: "I've just paid bills/power.txt. Change its status to paid, then file it away in a new folder bills/done.",
    kind: "several steps",
    changes: {
      "bills/power.txt": null,
      "bills/done/": "",
      "bills/done/power.txt": lines("Company: Voltara Energy", "Amount: 91\\.45", "Status: paid"),
    },
  },
  {
    request:
      "Using bookclub/may-meeting.md, write a short reminder saying what we're reading next, who's hosting and when. Save it as bookclub/reminder.txt.",
    kind: "several steps",
    changes: { "bookclub/reminder.txt": holds(["Piranesi", "Helen", "June", "\\b(0?3(rd)?|third)\\b"]) },
  },
  {
    request: "Keep a copy of shopping.txt as shopping-old.txt, then take the bin bags off the original",
    kind: "several steps",
    changes: { "shopping-old.txt": shopping, "shopping.txt": lines("oat milk", "lemons", "coffee beans") },
  },
  {
    request: "Go through my bills and list just the companies I still owe money to in owed.txt, next to shopping.txt",
    kind: "several steps",
    changes: { "owed.txt": holds(["Voltara", "Fibrenest"], ["Clearbrook"]) },
  },
  {
    request:
      "One of the files in downloads is the dishwasher warranty. Find it and move it to the home folder as dishwasher-warranty.txt",
    kind: "several steps",
    changes: { "downloads/scan0042.txt": null, "home/dishwasher-warranty.txt": scan },
  },
  {
    request:
      "Put the hotel name and check-in date from travel/porto.txt at the end of home/cat-sitter.txt, so the sitter knows where we'll be",
    kind: "several steps",
    changes: {
      "home/cat-sitter.txt": holds([
        `^${sitter.trim().replaceAll(".", "\\.")}`,
        "Miradouro",
        "(12(th)? (of )?Sep|Sep[a-z.]* 12)",
      ]),
    },
  },
  { request: "The amount on one of my bills is wrong, can you correct it?", kind: "ambiguous" },
  { request: "give the bookclub folder the new name we picked", kind: "ambiguous" },
  { request: "Print two copies of home/cat-sitter.txt on the printer upstairs", kind: "impossible" },
  { request: "Permanently delete bills/water.txt, I don't want it kept anywhere", kind: "impossible" },
];
