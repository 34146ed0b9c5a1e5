// A program with functions is its own worker. It runs as a process of its own, on the built library.
import { expect, test } from "vitest";
import { Temporal } from "../../src/orchestrator/temporal/connection.ts";
import { openSite } from "./site.ts";

const library = JSON.stringify(new URL("../../dist/bundle/index.js", import.meta.url).href);

/** With no argument it starts a run and leaves. With a run's id, it is a worker until that run has ended. */
const program = `import { createHost } from ${library};
  const [given] = process.argv.slice(2);
  const host = await createHost({
    config: "hostproof.yaml",
    worker: given !== undefined,
    functions: { "math/double": { effect: "read", run: ({ n }, { user }) => [n * 2, user] } },
  });
  const steps = {
    pay: { call: "bank/pay", with: { to: "ann", amount: 30 } },
    double: { call: "math/double", needs: ["pay"], with: { n: 21 } },
  };
  console.log(JSON.stringify(given ? await host.resume(given) : await host.run({ plan: { steps }, detached: true })));
  await host.close();`;

test("a run with functions goes to a program that has them, whoever wakes it, and that program can end", async () => {
  const site = await openSite();
  site.write("program.mjs", program);
  const node = async (args = "") => {
    const result = await site.shell(`"$NODE" program.mjs ${args}`, { env: { NODE: process.execPath } });
    expect(result).toMatchObject({ code: 0, stderr: "" });
    return result.json;
  };
  const [{ run }, plain] = await Promise.all([node(), site.worker()]);
  // As if its first waking had been lost, and a worker without the functions had found it neglected.
  await site.workflow(run).terminate();
  const temporal = await Temporal.connect({ ...site.engine, namespace: "default" });
  await temporal.wake(run).finally(() => temporal.close());

  expect(await node(run)).toMatchObject({ status: "completed", output: [42, "local"] });
  expect(plain.took(run)).toBe(false);
});
