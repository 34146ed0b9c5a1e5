// Bundles console/ into dist/console, unless nothing that went into the last bundle has changed.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
process.env.NODE_ENV = "production"; // Under a test runner, React's development build would be bundled.

const out = resolve("dist/console");
const stampFile = join(out, ".stamp");

/** Vite's settings for each bundle, by its folder under dist/console. */
const bundles = {
  app: { root: "console/app", base: "./" },
  // One script and one style sheet, which the HTML report holds inline.
  report: {
    root: "console/report",
    build: {
      cssCodeSplit: false,
      rolldownOptions: {
        input: resolve("console/report/main.tsx"),
        output: { format: "iife", entryFileNames: "report.js", assetFileNames: "report[extname]" },
      },
    },
  },
};

/** `borrowed` are the files of src/ that the bundles import. */
function fingerprint(borrowed) {
  const own = readdirSync("console", { recursive: true, encoding: "utf8" }).map((name) => join("console", name));
  const files = [...own.filter((name) => /\.\w+$/.test(name)).sort(), ...borrowed, "scripts/build-console.mjs"];
  const hash = createHash("sha256").update(JSON.stringify(JSON.parse(readFileSync("package.json")).devDependencies));
  for (const file of files) hash.update(file).update(existsSync(file) ? readFileSync(file) : "");
  return hash.digest("hex");
}

const stamp = existsSync(stampFile) ? JSON.parse(readFileSync(stampFile, "utf8")) : { borrowed: [] };
if (stamp.fingerprint !== fingerprint(stamp.borrowed)) {
  const { build } = await import("vite");
  const borrowed = new Set();
  const noteImports = {
    name: "note-imports",
    moduleParsed({ id }) {
      if (resolve(id).startsWith(resolve("src"))) borrowed.add(relative(".", id));
    },
  };
  rmSync(out, { recursive: true, force: true });
  for (const [name, settings] of Object.entries(bundles)) {
    await build({
      configFile: false,
      envDir: false,
      logLevel: "error",
      plugins: [noteImports],
      ...settings,
      build: { outDir: join(out, name), license: { fileName: "licenses.md" }, ...settings.build },
    });
  }
  writeFileSync(stampFile, JSON.stringify({ borrowed: [...borrowed], fingerprint: fingerprint([...borrowed]) }));
}
