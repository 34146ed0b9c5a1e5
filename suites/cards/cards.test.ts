import { readdirSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { routeOf } from "../../src/communication/a2a/route.ts";
import { serve } from "../../test/http/servers.ts";
import { statuses, workbench } from "../../test/registry/workbench.ts";

const corpus = process.env.CORPUS;
if (!corpus) throw new Error("This suite needs CORPUS, the folder that holds agent-cards.");
const folder = join(corpus, "agent-cards");
const files = readdirSync(folder).filter((file) => file.endsWith(".json"));
if (files.length === 0) throw new Error(`${folder} holds no card.`);

/** Lets this process connect to one loopback port alone. Returns the list of other addresses that were asked for. */
function confineTo(port: number): string[] {
  const refused: string[] = [];
  const { connect } = Socket.prototype;
  const spy = vi.spyOn(Socket.prototype, "connect").mockImplementation(function (this: Socket, ...args: unknown[]) {
    const address = Object(args.flat()[0]);
    if (address.host === "127.0.0.1" && Number(address.port) === port) return Reflect.apply(connect, this, args);
    refused.push(`${address.host}:${address.port}`);
    throw new Error("This suite connects only to its own server.");
  });
  onTestFinished(() => spy.mockRestore());
  return refused;
}

test.each(files)("%s loads with every skill valid, and calls would go to the configured address", async (file) => {
  const bytes = readFileSync(join(folder, file));
  const content = JSON.parse(bytes.toString());
  const { url, port } = await serve((_, response) => response.end(bytes));
  const refused = confineTo(port);
  const endpoint = { kind: "a2a", url, headers: {} } as const;
  const registry = workbench().open([{ name: "agent", endpoint, connectTimeoutMs: 100_000 }]);
  await registry.discover("ann");

  const ids: string[] = content.skills.map(({ id }: { id: string }) => id);
  expect(ids).not.toEqual([]);
  expect(statuses(registry)).toEqual(Object.fromEntries(ids.map((id) => [`agent/${id}`, "valid"])));
  const route = routeOf({ content, home: new URL(url), found: "below" }, {}, "agent");
  expect([route.url.origin, route.version]).toEqual([url, content.supportedInterfaces ? "1.0" : "0.3"]);
  expect(refused).toEqual([]);
});
