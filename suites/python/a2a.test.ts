// Written plans against an A2A agent on the official Python SDK, whose card is checked against its pinned key.
import { generateKeyPairSync } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import { open as connect } from "../../test/a2a/scripted.ts";
import { modes } from "../../test/a2a/sdk-agent.ts";
import { brief, callOf, invoke } from "../../test/apis/calls.ts";
import { ended, folder, hostWith } from "../../test/contract/host.ts";
import { testExchange, until } from "../../test/contract/tools.ts";
import { pythonPeer } from "./peer.ts";

const peer = pythonPeer("a2a_agent.py");
let tailor: { url: string; keys: object[]; connectTimeout: string };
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

  const carriesFiles = mode.version === "1.0" || mode.transport === "jsonrpc";

  test(`a file ${carriesFiles ? "keeps its bytes both ways" : "is never taken for its base64 text"}`, async () => {
    const { file, bytes } = attachmentOf(Buffer.from([0, 1, 254, 255]), { name: "pattern.pdf" });
    const agent = connect(tailor.url, mode);
    const call = { ...callOf("copy", { data: file }), files: new Map([[file.hash, bytes]]) };
    const outcomes = [await agent.invoke(call, testExchange()), await invoke(agent, "draw", { text: "A pattern" })];
    if (carriesFiles)
      expect(outcomes).toMatchObject([{ output: { bytes: 4 }, files: [{ file }] }, { files: [{ bytes }] }]);
    else expect(outcomes.map(brief)).toEqual(["nothing-ran BAD_ARGUMENT", "rejected BAD_REPLY"]);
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
    // That it stopped does not show that it had done nothing.
    expect(ended("waiting", await pending).waiting).toMatchObject([{ kind: "outcome", step: "idle" }]);
    expect(peer.log()).toEqual(["waiting", "stopped"]);
  });
});

test("under another key, the agent is not called", async () => {
  const keys = [generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey.export({ format: "jwk" })];
  const host = await hostWith({ agents: { tailor: { ...tailor, keys } } });
  const run = await host.run({ plan: sew }).catch((error) => error);
  expect(JSON.stringify(run.problems)).toContain("matches a pinned key");
});
