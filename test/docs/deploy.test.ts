// Runs the commands of docs/how-to/deploy.md, in one shell that stops at the first failure.
import { expect, test } from "vitest";
import { freePort } from "../../suites/cluster/cluster.ts";
import { project } from "../support/cli.ts";
import { installed } from "./installed.ts";
import { blocksIn } from "./pages.ts";

test("the commands for deploying, backing up and upgrading work", async () => {
  const { shell, write, read } = project();
  const script = ["set -e", "trap 'kill \"$server\" 2> /dev/null || true' EXIT"];
  for (const { language, text } of blocksIn("docs/how-to/deploy.md")) {
    if (language === "yaml") write(text.slice("# ".length, text.indexOf("\n")), text);
    if (language === "sh") script.push(text);
  }
  const { code, stdout, stderr } = await shell(script.join("\n"), {
    env: { ...installed(), PORT: `${await freePort()}` },
  });
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/Backed up 1 run.*Restored 1 run.*restored from a backup.*Confirmed\..*Backed up 2 runs/s);
  expect(read("ledger.txt")).toBe("900 to Acme\n");
});
