import { createHost } from "../../../dist/bundle/index.js";

/** With nothing turned off. Each run reads, checks and verifies its plan afresh. */
export async function open(folder, layers, work) {
  const host = await createHost({
    root: folder,
    data: folder,
    functions: { "bench/step": { effect: "write", run: ({ ms }) => work(ms) } },
  });
  const steps = Object.fromEntries(
    layers.flat().map(({ id, needs, ms }) => [id, { call: "bench/step", needs, with: { ms } }]),
  );
  async function run() {
    const { status, properties, problems } = await host.run({ plan: { steps } });
    if (status !== "completed") throw new Error(`The run is ${status}: ${JSON.stringify(problems)}`);
    if (!properties.some(({ verdict }) => verdict === "holds")) throw new Error("The run was not monitored.");
  }
  return { run, close: host.close };
}
