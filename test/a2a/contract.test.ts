import { vi } from "vitest";
import { connectA2a } from "../../src/communication/a2a/index.ts";
import { contractSuite } from "../contract/suite.ts";
import { closedPort } from "../http/servers.ts";
import { modes, startSdkAgent } from "./sdk-agent.ts";

// The SDK's server prints each error that it sends.
vi.spyOn(console, "error").mockImplementation(() => {});

for (const { version, transport, streaming } of modes) {
  contractSuite({
    name: `A2A ${version} over ${transport}, ${streaming ? "streaming" : "polling"}`,
    features: ["link", "auth", "lateSuccess", "progress", "question", "durableQuestion", "task", "meta"],
    async start() {
      const agent = await startSdkAgent(version, streaming);
      const urls = { up: agent.url, guarded: agent.guardedUrl, down: `http://127.0.0.1:${await closedPort()}` };
      return {
        connect: (context, variant) =>
          connectA2a({ kind: "a2a", url: urls[variant ?? "up"], headers: {}, transport }, context),
        call: (name, data) => ({ name, args: { data } }),
        count: agent.counts.get,
        release: agent.release,
        stop: agent.stop,
      };
    },
  });
}
