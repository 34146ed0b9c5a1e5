import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { office, startGateway } from "../../test/gateway/support.ts";
import { tokens } from "../../test/peers/hosts.ts";
import { mainFile, project } from "../../test/support/cli.ts";

const policy = [{ call: "office/pay", origin: { to: ["office/vendor"] } }];

const addresses = {
  http: async () => [`${(await startGateway({ policy })).url}/mcp`, tokens.ann],
  stdio() {
    const { dir, write } = project();
    write("hostproof.yaml", { mcpServers: { office: office(dir).server }, gateway: ["office/*"], policy });
    return [process.execPath, mainFile, "mcp", "--config", join(dir, "hostproof.yaml")];
  },
};

test.for(["auto", "legacy"].flatMap((mode) => ["http", "stdio"].map((transport) => [mode, transport])))(
  "the Python SDK in mode %s over %s",
  async ([mode, transport]) => {
    if (!process.env.HOSTPROOF_PYTHON) throw new Error("This suite needs scripts/with-python.sh.");
    const args = [
      fileURLToPath(new URL("client.py", import.meta.url)),
      mode,
      transport,
      ...(await addresses[transport]()),
    ];
    expect(JSON.parse((await promisify(execFile)(process.env.HOSTPROOF_PYTHON, args)).stdout)).toEqual({
      refused: true,
      blocks: ["text", "image", "resource", "resource_link"],
      progress: [0, 50, 100],
      form: { name: "Ada" },
      paid: { paid: 5 },
    });
  },
);
