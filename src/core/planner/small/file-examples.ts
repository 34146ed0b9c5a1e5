// For the tools of MCP's reference filesystem server. Copying an example does no harm: its names are not the user's,
// so the plan becomes a question.
import type { Draft } from "../draft.ts";
import { cannot } from "../hints.ts";
import { a, b, type ExampleCall } from "./example.ts";
import { folder, list, move, read, search, write } from "./file-calls.ts";

export type FileExample = [request: string, reply: ExampleCall[] | Draft];

const copy = (source: string, destination: string): ExampleCall => ["copy_file", { source, destination }];
const rename = (path: string, name: string): ExampleCall => ["rename", { path, new_name: name }];
const join = (paths: string[], destination: string): ExampleCall => ["join_files", { paths, destination }];
const append = (path: string, line: string): ExampleCall => ["append_line", { path, line }];
const replace = (path: string, old: string, next: string): ExampleCall => ["replace_text", { path, old, new: next }];
const summarise = (path: string, instructions: string, more = {}): ExampleCall => [
  "summarise_file",
  { path, instructions, ...more },
];
const translate = (path: string, language: string, more = {}): ExampleCall => [
  "translate_file",
  { path, language, ...more },
];
const refuse = (request: string, action: string): FileExample => [
  `${request}\n${cannot(action)}`,
  { decline: `No capability can ${action}.` },
];

/** Always shown. */
export const basics: FileExample[] = [
  ["Which files are here?", [list(".")]],
  ["Put a summary of talk.md in brief.md", [summarise("talk.md", "Summarise it", { save_as: "brief.md" })]],
  ["Change red to blue in style.css", [replace("style.css", "red", "blue")]],
  ["Join x.txt and y.txt into z.txt", [join(["x.txt", "y.txt"], "z.txt")]],
  refuse("Fax memo.txt to Kim", "fax"),
  ['Create a folder trip with a file bag.txt that says "socks"', [folder("trip"), write("trip/bag.txt", "socks")]],
  ["Find the csv files", [search(".", "**/*.csv")]],
  ['Add the line "see you" to memo.txt', [append("memo.txt", "see you")]],
  ["Rename the file", { question: "Which file, and to what name?" }],
  ["Save a list of the files in docs as index.txt", [list("docs"), write("index.txt", a)]],
  ["Rename docs/draft.md to final.md", [rename("docs/draft.md", "final.md")]],
  ["Make a folder attic and move log.csv into it", [folder("attic"), move("log.csv", "attic/log.csv")]],
  [
    "Copy plan.md to plan.old, then change May to June in plan.md",
    [copy("plan.md", "plan.old"), replace("plan.md", "May", "June")],
  ],
  ["What does docs/faq.md say?", [read("docs/faq.md")]],
];

/** Shown when they are the nearest to the request. */
export const others: FileExample[] = [
  ["Show me the contents of menu.txt", [read("menu.txt")]],
  ["Open menu.txt and tell me what is in it", [read("menu.txt")]],
  ["Show the first 3 lines of menu.txt", [read("menu.txt", { head: 3 })]],
  ["What is the last line of run.log?", [read("run.log", { tail: 1 })]],
  ["Read x.txt and y.txt", [read("x.txt"), read("y.txt")]],
  ["What is inside the photos folder?", [list("photos")]],
  ["List the files in the directory photos", [list("photos")]],
  ["Where is cv.pdf?", [search(".", "**/cv.pdf")]],
  ["Search photos for files with cat in the name", [search("photos", "**/*cat*")]],
  ["How large is run.log, and when was it modified?", [["get_file_info", { path: "run.log" }]]],
  ['Create a new file hi.txt containing "Good morning"', [write("hi.txt", "Good morning")]],
  ['Write "Good morning" to hi.txt', [write("hi.txt", "Good morning")]],
  ['Overwrite hi.txt so that it only says "Bye"', [write("hi.txt", "Bye")]],
  ["I want a new folder called taxes", [folder("taxes")]],
  ["Create a directory 2019 inside taxes", [folder("taxes/2019")]],
  ["Move cv.pdf to the jobs folder", [move("cv.pdf", "jobs/cv.pdf")]],
  ["Move inbox/cv.pdf into jobs", [move("inbox/cv.pdf", "jobs/cv.pdf")]],
  ["Move cv.pdf from inbox to jobs", [move("inbox/cv.pdf", "jobs/cv.pdf")]],
  ["cv.pdf should be named resume.pdf", [rename("cv.pdf", "resume.pdf")]],
  ["Change the name of cv.pdf in the jobs folder to resume.pdf", [rename("jobs/cv.pdf", "resume.pdf")]],
  ["Create a folder jobs, then put cv.pdf in there", [folder("jobs"), move("cv.pdf", "jobs/cv.pdf")]],
  ["Move inbox/cv.pdf to a new folder called jobs", [folder("jobs"), move("inbox/cv.pdf", "jobs/cv.pdf")]],
  ["Rename the folder pics to photos", [rename("pics", "photos")]],
  ['In game.cfg, replace "easy" with "hard"', [replace("game.cfg", "easy", "hard")]],
  ["game.cfg should say hard instead of easy", [replace("game.cfg", "easy", "hard")]],
  ["In game.cfg, change the number of lives from 3 to 5", [replace("game.cfg", "3", "5")]],
  ['Take the line "soup" out of menu.txt', [["remove_line", { path: "menu.txt", line: "soup" }]]],
  ["Make two folders, cats and dogs", [folder("cats"), folder("dogs")]],
  ['Put "yes" in x.txt and "no" in y.txt', [write("x.txt", "yes"), write("y.txt", "no")]],
  ["Move x.txt and y.txt into jobs", [move("x.txt", "jobs/x.txt"), move("y.txt", "jobs/y.txt")]],
  ["Rename x.txt to p.txt and y.txt to q.txt", [rename("x.txt", "p.txt"), rename("y.txt", "q.txt")]],
  [
    "Create a folder called box, then move both x.txt and y.txt into it",
    [folder("box"), move("x.txt", "box/x.txt"), move("y.txt", "box/y.txt")],
  ],
  ['Make a directory box, then write "fragile" to box/label.txt', [folder("box"), write("box/label.txt", "fragile")]],
  ["Make a folder box and put a copy of x.txt in it", [folder("box"), copy("x.txt", "box/x.txt")]],
  ["Duplicate menu.txt as menu2.txt, and keep the original", [copy("menu.txt", "menu2.txt")]],
  ["Back up cv.md in the folder safe", [copy("cv.md", "safe/cv.md")]],
  ["Read menu.txt and write its contents to card.txt", [read("menu.txt"), write("card.txt", a)]],
  ["Copy menu.txt to both x.txt and y.txt", [copy("menu.txt", "x.txt"), copy("menu.txt", "y.txt")]],
  [
    "Save a backup copy of game.cfg as game.bak, then change easy to hard in the original",
    [copy("game.cfg", "game.bak"), replace("game.cfg", "easy", "hard")],
  ],
  [
    "Make kim.txt from form.txt, with NAME replaced by Kim in the copy",
    [copy("form.txt", "kim.txt"), replace("kim.txt", "NAME", "Kim")],
  ],
  [
    "Replace easy with hard in game.cfg, then rename it to boss.cfg",
    [replace("game.cfg", "easy", "hard"), rename("game.cfg", "boss.cfg")],
  ],
  [
    "Change red to blue in x.css and cat to dog in y.css",
    [replace("x.css", "red", "blue"), replace("y.css", "cat", "dog")],
  ],
  [
    'Move run.log to past/run.log, then start a new run.log with the text "begin"',
    [move("run.log", "past/run.log"), write("run.log", "begin")],
  ],
  ["Move cv.pdf to jobs, then list what is in jobs", [move("cv.pdf", "jobs/cv.pdf"), list("jobs")]],
  ["Add rice to menu.txt and then show me the file", [append("menu.txt", "rice"), read("menu.txt")]],
  ["Save the first 4 lines of run.log to top.txt", [read("run.log", { head: 4 }), write("top.txt", a)]],
  ["Put the first 3 lines of menu.txt in top.txt", [read("menu.txt", { head: 3 }), write("top.txt", a)]],
  ["Copy the last line of run.log into end.txt", [read("run.log", { tail: 1 }), write("end.txt", a)]],
  ["Merge x.txt and y.txt, in that order, into a single file called z.txt", [join(["x.txt", "y.txt"], "z.txt")]],
  ['Append "eggs" to the end of menu.txt', [append("menu.txt", "eggs")]],
  ['Insert "Lunch" at the top of menu.txt', [["prepend_line", { path: "menu.txt", line: "Lunch" }]]],
  ["Append the contents of x.txt to y.txt", [join(["y.txt", "x.txt"], "y.txt")]],
  ["List the photos folder and write the names to album.txt", [list("photos"), write("album.txt", a)]],
  ["Find all the md files and save their paths in found.txt", [search(".", "**/*.md"), write("found.txt", a)]],
  ["link.txt contains the name of a file. Open that file", [read("link.txt"), read(a)]],
  ["Copy the file whose path is in link.txt to z.txt", [read("link.txt"), read(a), write("z.txt", b)]],
  ["Summarise talk.md for me", [summarise("talk.md", "Summarise it")]],
  [
    "Summarise talk.md in one sentence and save that to brief.md",
    [summarise("talk.md", "Summarise it in one sentence", { save_as: "brief.md" })],
  ],
  [
    "Translate talk.md into German and store the result as rede.md",
    [translate("talk.md", "German", { save_as: "rede.md" })],
  ],
  ["What does rede.md say in English?", [translate("rede.md", "English")]],
  [
    "Summarise each file in docs",
    [
      list("docs"),
      ["summarise_file", { path: "docs/${{ item }}", instructions: "Summarise it" }, { each: "steps.a.text" }],
    ],
  ],
  [
    "Kim is coming on Friday. Make kim.txt from form.txt, and fill in NAME and DAY",
    [copy("form.txt", "kim.txt"), replace("kim.txt", "NAME", "Kim"), replace("kim.txt", "DAY", "Friday")],
  ],
  ["I want one file, z.txt, that has x.txt first and y.txt after it", [join(["x.txt", "y.txt"], "z.txt")]],
  [
    "We are finished with docs/faq.md. Archive it in docs/old, which does not exist yet",
    [folder("docs/old"), move("docs/faq.md", "docs/old/faq.md")],
  ],
  [
    "inbox/bill.txt is settled: change due to paid in it, and put it away in done",
    [replace("inbox/bill.txt", "due", "paid"), move("inbox/bill.txt", "done/bill.txt")],
  ],
  [
    'Start docs/june.md as a copy of docs/may.md, and add "new month" at the bottom',
    [copy("docs/may.md", "docs/june.md"), append("docs/june.md", "new month")],
  ],
  [
    'The same line goes at the end of both x.txt and y.txt: "checked"',
    [append("x.txt", "checked"), append("y.txt", "checked")],
  ],
  [
    'Cross "soup" off menu.txt and add it to gone.txt',
    [["remove_line", { path: "menu.txt", line: "soup" }], append("gone.txt", "soup")],
  ],
  [
    "The time in docs/faq.md is now 9 instead of 8. Fix that, and let me see the file afterwards",
    [replace("docs/faq.md", "8", "9"), read("docs/faq.md")],
  ],
  [
    'Set up a folder box, move inbox/x.txt there, and leave a box/note.txt saying "heavy"',
    [folder("box"), move("inbox/x.txt", "box/x.txt"), write("box/note.txt", "heavy")],
  ],
  [
    'Move inbox/cv.pdf to jobs, and note "sent" at the end of diary.txt',
    [move("inbox/cv.pdf", "jobs/cv.pdf"), append("diary.txt", "sent")],
  ],
  ["Two things: what is in photos, and what does menu.txt say?", [list("photos"), read("menu.txt")]],
  ["Put cv.pdf in a better place", { question: "Where should it go?" }],
  ["Give cv.pdf another name", { question: "What name?" }],
  ["Fix the wrong value in game.cfg", { question: "Which value, and what should it be?" }],
  ["Add something to my list", { question: "Add what, and to which file?" }],
  ["Tidy up these files", { question: "Which files, and how?" }],
  ["Make a copy of it", { question: "Of which file, and under what name?" }],
  refuse("Delete run.log", "delete"),
  refuse("Send cv.pdf to kim@example.org", "send"),
  ["Print cv.pdf on the printer", { decline: "No capability can use a printer." }],
  ["What will the weather be tomorrow?", { decline: "No capability can get the weather." }],
  ["Set the permissions of run.sh to executable", { decline: "No capability can change permissions." }],
];
