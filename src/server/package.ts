import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

export const { version } = require("hostproof/package.json") as { version: string };

/** The built console. */
export const consoleFolder = join(dirname(require.resolve("hostproof/package.json")), "dist", "console", "app");
