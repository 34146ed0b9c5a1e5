// A bank of functions that a test can make fail, hang or lose its replies, and hosts that share one store.
import { type Host, type HostOptions, Refused } from "../../src/index.ts";
import { hosts, never } from "../orchestrator/bench.ts";
import { until } from "../support/cli.ts";

/** `loses`: it happens, and the reply is lost. `hangs`: it happens, and no reply comes. */
type Fault = "refuses" | "loses" | "hangs" | Promise<unknown>;

export const ref = (expression: string): string => `\${{ ${expression} }}`;
export const pay = (id: unknown = "A", more = {}) => ({ call: "bank/pay", with: { id, ...more } });
export const mail = { call: "bank/mail", with: { id: ref("steps.pay.output.receipt") } };
export const payThenMail = { steps: { pay: pay(), mail } };

export function bank(config: HostOptions = {}) {
  const site = hosts();
  /** As `pay A`, for all that reached the bank. */
  const calls: string[] = [];
  const args: Record<string, unknown>[] = [];
  /** By `pay` or `pay A`. */
  const faults: Record<string, Fault | undefined> = {};
  const tool = (name: string, effect = "write") => ({
    effect,
    async run(given) {
      const call = `${name} ${given.id}`;
      const fault = faults[call] ?? faults[name];
      args.push(given);
      const receipt = `r${calls.push(call)}`;
      if (fault === "refuses") throw new Refused("No.");
      if (fault === "loses") throw new Error("The line went dead.");
      await (fault === "hangs" ? never() : fault);
      return { receipt };
    },
  });
  const tools = ["pay", "wire", "mail", "refund", "book", "unbook"].map((name) => [`bank/${name}`, tool(name)]);
  const functions = Object.fromEntries([...tools, ["bank/look", tool("look", "read")]]);
  const open = (more: HostOptions = {}): Promise<Host> => site.open({ ...config, functions, ...more });
  const made = (name: string): string[] => calls.filter((call) => call.split(" ")[0] === name);
  return {
    root: site.root,
    calls,
    args,
    faults,
    open,
    made,
    /** Leaves a run cut short, with this call in flight. */
    async cutShort(options, call: string): Promise<string> {
      const [host, before] = [await open(), calls.length];
      faults[call] = "hangs";
      const { run } = await host.run({ ...options, detached: true });
      await until(() => calls.includes(call, before));
      await host.close();
      faults[call] = undefined;
      return run;
    },
  };
}
