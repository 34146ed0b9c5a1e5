// One process of one engine. It says when it is ready, does one thing when told to, and sends back what it was told.
import { once } from "node:events";
import { pay } from "./bank.mjs";

const setup = JSON.parse(process.argv[2]);
const { engine, folder, fault, action, stage } = setup;
const controller = new AbortController();
const { open } = await import(`./${engine}.mjs`);
const steps = {
  pay: (key) => pay(folder, fault, key, () => controller.abort()),
  async mail() {
    if (fault === "mail" && stage === 0) throw new Error("No such mailbox.");
    return "sent";
  },
};
const system = await open(setup, steps, controller.signal);
process.send("ready");
await once(process, "message");
const told = await system[action]().catch((error) => `throws ${error.problems?.[0].code ?? error.constructor.name}`);
await system.close();
process.send(told, () => process.exit());
