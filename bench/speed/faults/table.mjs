// One payment and a mail after it, in real processes, under faults and reruns. Counts the payments in the bank's own file.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { tsImport } from "tsx/esm/api";
import { here, printTable, quiet } from "../peers.mjs";
import { paymentsIn } from "./bank.mjs";

const setups = {
  "LangGraph, defaults": { engine: "langgraph" },
  "LangGraph, best settings": { engine: "langgraph", careful: true },
  "LangGraph, best settings and a key": { engine: "langgraph", careful: true, keyed: true },
  "DBOS, defaults": { engine: "dbos" },
  "DBOS, best settings": { engine: "dbos", careful: true },
  "DBOS, best settings and a key": { engine: "dbos", careful: true, keyed: true },
  "hostproof, defaults": { engine: "hostproof" },
  "hostproof and a key": { engine: "hostproof", keyed: true },
  "hostproof, a `once` rule": { engine: "hostproof", careful: true },
  "hostproof, a `once` rule and a key": { engine: "hostproof", careful: true, keyed: true },
};

/** Each case has a title, a fault and stages. The actions of one stage happen at once, each in a process of its own. */
const tables = {
  "Faults within a run": [
    ["`kill -9` after the payment, then resume", "crash", [["start"], ["resume"]]],
    ["The reply is late, with two retries", "timeout", [["start"]]],
    ["Two approvers answer at once", "approvers", [["start"], ["approve", "approve"]]],
    ["A cancel just after the payment, then resume", "cancel", [["start"], ["resume"]]],
  ],
  "The job is started again": [
    ["After `kill -9` in mid-payment", "crash", [["start"], ["start"]]],
    ["After a later step failed", "mail", [["start"], ["start"]]],
    ["The same, by the engine's own retry", "mail", [["start"], ["retry"]]],
    ["While the first start waits for a person", "waiting", [["start"], ["start"]]],
    ["Twice at the same moment", "none", [["start", "start"]]],
  ],
};

/** The peers log their retries and errors, which do not belong among the tables. */
const options = { env: quiet, stdio: ["ignore", "ignore", "pipe", "ipc"] };

async function act(setup, actions) {
  const actors = actions.map((action, place) => {
    const child = fork(here("faults/actor.mjs"), [JSON.stringify({ ...setup, action, place })], options);
    const said = [];
    child.on("message", (message) => said.push(message));
    const log = text(child.stderr);
    const ended = once(child, "close").then(async ([code, signal]) => {
      if (code !== 0 && signal !== "SIGKILL") throw new Error(`${setup.engine} failed to ${action}:\n${await log}`);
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
    for (const [stage, actions] of stages.entries()) told = await act({ ...setup, fault, folder, stage }, actions);
    return `**${paymentsIn(folder)}**; ${[...new Set(told)].sort().join(" / ")}`;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** DBOS needs PostgreSQL, and gets a database of its own for each case. */
export async function printFaults(titles = Object.keys(tables)) {
  const { newEngine, startPostgres } = await tsImport("../../../suites/cluster/cluster.ts", import.meta.url);
  const { servers, stop } = await startPostgres();
  const cellOf = async (setup, [, fault, stages]) => {
    const { postgres } = setup.engine === "dbos" ? await newEngine(servers) : {};
    // Two processes that launch at once must find its tables made.
    if (postgres) await (await import("@dbos-inc/dbos-sdk")).DBOS.migrate(postgres);
    return play({ ...setup, postgres }, fault, stages);
  };
  try {
    for (const title of titles) {
      const [cases, rows] = [tables[title], []];
      for (const [name, setup] of Object.entries(setups))
        rows.push([name, ...(await Promise.all(cases.map((one) => cellOf(setup, one))))]);
      printTable(
        `${title}: payments made, and what the last caller is told`,
        ["Engine", ...cases.map(([name]) => name)],
        rows,
      );
    }
  } finally {
    await stop();
  }
}
