// Measures several contestants in alternate turns, so that a machine whose speed drifts treats them alike.
import { fork } from "node:child_process";
import { once } from "node:events";
import { here, quiet } from "./peers.mjs";

const turnSeconds = 0.5;

async function enter({ node, share = 1, ...task }) {
  // LangGraph warns of too many listeners in each wide layer, and should not pay for printing that.
  const options = { execPath: node, execArgv: ["--expose-gc", "--no-warnings"], env: quiet };
  const child = fork(here("measure.mjs"), [JSON.stringify(task)], options);
  const exit = once(child, "exit");
  async function reply() {
    const [answer] = await Promise.race([once(child, "message"), exit.then(() => [])]);
    if (!answer) throw new Error(`${JSON.stringify(task)} failed.`);
    return answer;
  }
  await reply();
  return {
    share,
    ask(...request) {
      child.send(request);
      return reply();
    },
    leave() {
      child.disconnect();
      return exit;
    },
  };
}

async function takeTurns(contestants, seconds) {
  const turns = Math.ceil(seconds / turnSeconds);
  for (const { ask } of contestants) await ask("begin");
  for (let turn = 1; turn <= turns; turn++)
    for (const { ask, share } of contestants) await ask("until", (seconds * share * turn) / turns);
}

/** The figures of each task. One with a `share` gets only that part of the time. */
export async function compare(tasks, { warm, seconds }) {
  const contestants = [];
  for (const task of tasks) contestants.push(await enter(task));
  await takeTurns(contestants, warm);
  await takeTurns(contestants, seconds);
  const figures = await Promise.all(contestants.map(({ ask }) => ask("time")));
  for (const [index, { ask, leave }] of contestants.entries()) {
    Object.assign(figures[index], await ask("space"));
    await leave();
  }
  return figures;
}
