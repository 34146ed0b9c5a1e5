// Written plans against an A2A agent on the official Python SDK, whose card is checked against its pinned key.
import { generateKeyPairSync } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { modes } from "../../test/a2a/sdk-agent.ts";
import { ended, folder, hostWith } from "../../test/contract/host.ts";
import { until } from "../../test/contract/tools.ts";
import { pythonPeer } from "./peer.ts";

const peer = pythonPeer("a2a_agent.py");
let tailor: object;
beforeAll(async () => {
  const { port, jwk } = JSON.parse(await peer.start());
  tailor = { url: `http://127.0.0.1:${port}`, keys: [jwk], connectTimeout: "100s" };
});
const sew = { steps: { coat: { call: "tailor/sew", with: { text: "A coat, please" } } } };

describe.each(modes)("A2A $version over $transport, streaming $streaming", (mode) => {
  const open = (data?: string) => hostWith({ agents: { tailor: { ...tailor, ...mode } } }, data);

  test("data and text pass between steps, and a failure is reported in the agent's words", async () => {
    const steps = {
      cloth: { call: "tailor/measure", with: { data: { lengths: [1.5, 2] } } },
      label: { call: "tailor/describe", with: { text: "${{ steps.cloth.output.total }} m 🧵" } },
      patch: { call: "tailor/mend", with: { text: "A hole" }, optional: true },
    };
    expect(ended("completed", await (await open()).run({ plan: { steps } })).steps).toMatchObject({
      label: { output: "A coat of 3.5 m 🧵" },
      patch: { state: "ERROR", effect: "none", reason: expect.stringContaining("Out of thread") },
    });
  });

  test("input-required waits for the person, and a later host answers", async () => {
    const data = folder();
    const first = await open(data);
    const { run, waiting } = ended("waiting", await first.run({ plan: sew }));
    expect(waiting).toMatchObject([{ kind: "question", prompt: expect.stringContaining("Which colour?") }]);
    await first.close();
    const answered = await (await open(data)).answer(run, waiting[0]?.id ?? "", "green");
    expect(ended("completed", answered).steps.coat?.output).toBe("a green coat");
    expect(peer.log()).toEqual(["sewed green"]);
  });

  test("a cancel reaches the remote task", async () => {
    const stop = new AbortController();
    const plan = { steps: { idle: { call: "tailor/wait", with: { text: "Wait" } } } };
    const pending = (await open()).run({ plan, signal: stop.signal });
    await until(() => peer.log().includes("waiting"));
    stop.abort();
    expect(ended("canceled", await pending).steps.idle).toMatchObject({ state: "CANCELED", effect: "none" });
    expect(peer.log()).toEqual(["waiting", "stopped"]);
  });
});

test("under another key, the agent is not called", async () => {
  const keys = [generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey.export({ format: "jwk" })];
  const host = await hostWith({ agents: { tailor: { ...tailor, keys } } });
  const run = await host.run({ plan: sew }).catch((error) => error);
  expect(JSON.stringify(run.problems)).toContain("matches a pinned key");
});
