// One payment, four faults, real processes. Counts the payments in the bank's own file.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { here, printTable, quiet } from "../peers.mjs";
import { paymentsIn } from "./bank.mjs";

const setups = {
  "LangGraph, defaults": { engine: "langgraph" },
  "LangGraph, best settings": { engine: "langgraph", careful: true },
  "LangGraph, best settings and a key": { engine: "langgraph", careful: true, keyed: true },
  "hostproof, defaults": { engine: "hostproof" },
  "hostproof and a key": { engine: "hostproof", keyed: true },
};

/** The actions of one stage happen at once, each in a process of its own. */
const faults = {
  crash: ["`kill -9` after the payment, then resume", [["start"], ["resume"]]],
  timeout: ["The reply is late, with two retries", [["start"]]],
  approvers: ["Two approvers answer at once", [["start"], ["approve", "approve"]]],
  cancel: ["A cancel just after the payment, then resume", [["start"], ["resume"]]],
};

/** LangGraph logs its retries, which do not belong among the tables. */
const options = { env: quiet, stdio: ["ignore", "ignore", "inherit", "ipc"] };

async function act(setup, actions) {
  const actors = actions.map((action) => {
    const child = fork(here("faults/actor.mjs"), [JSON.stringify({ ...setup, action })], options);
    const said = [];
    child.on("message", (message) => said.push(message));
    const ended = once(child, "close").then(([code, signal]) => {
      if (code !== 0 && signal !== "SIGKILL") throw new Error(`${setup.engine} failed to ${action}.`);
      return said[1] ?? "killed";
    });
    return { child, ended, ready: Promise.race([once(child, "message"), ended]) };
  });
  await Promise.all(actors.map(({ ready }) => ready));
  for (const { child } of actors) child.send("go");
  return await Promise.all(actors.map(({ ended }) => ended));
}

async function play(setup, fault, stages) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
  try {
    let told;
    for (const actions of stages) told = await act({ ...setup, fault, folder }, actions);
    return `**${paymentsIn(folder)}**; ${[...new Set(told)].sort().join(" / ")}`;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function printFaults() {
  const rows = [];
  for (const [name, setup] of Object.entries(setups)) {
    const cells = [];
    for (const [fault, [, stages]] of Object.entries(faults)) cells.push(await play(setup, fault, stages));
    rows.push([name, ...cells]);
  }
  printTable(
    "Payments made, and what the last caller is told",
    ["Engine", ...Object.values(faults).map(([title]) => title)],
    rows,
  );
}
