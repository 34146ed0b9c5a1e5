import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { startSdkAgent } from "../a2a/sdk-agent.ts";
import { hosts } from "./bench.ts";

test("an agent is not seen at work before the id of its task is on disk", async () => {
  const agent = await startSdkAgent("1.0", true);
  onTestFinished(agent.stop);
  const { root, open } = hosts();
  const host = await open({ agents: { agent: { url: agent.url } } });
  const disk = openDatabase(join(root, ".hostproof", "journal.db"));
  onTestFinished(() => void disk.close());
  const handles = disk.prepare("SELECT count(*) AS count FROM entries WHERE body ->> '$.event.type' = 'handled'");

  const stored = [];
  const controller = new AbortController();
  const onUpdate = ({ type }) => {
    if (type !== "progress") return;
    stored.push(handles.get().count);
    controller.abort();
  };
  const plan = { steps: { work: { call: "agent/task", with: { data: { key: "k" } } } } };
  await host.run({ plan, onUpdate, signal: controller.signal });
  expect(stored[0]).toBe(1);
});
