// Installs and builds whatever is missing, so that `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function npm(words) {
  // Through a shell because npm is a .cmd file on Windows; to stderr so that stdout stays the command's own.
  const { status } = spawnSync(`npm ${words}`, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const installed = "node_modules/.package-lock.json";
const stale = !existsSync(installed) || statSync(installed).mtimeMs + 2000 < statSync("package-lock.json").mtimeMs;
if (stale) npm("ci --include=dev --ignore-scripts --loglevel=error");
npm("run --silent prepare");
