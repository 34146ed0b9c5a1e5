// Bundles tsc's output and its libraries into dist/bundle, since finding and compiling hundreds of files was most of a
// short command's time. The command and the library share its chunks, so a process has one copy of each class.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { licensesOf } from "./licenses.mjs";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));

const out = resolve("dist/bundle");
const libraries = {
  index: "dist/src/index.js",
  logic: "dist/src/logic/index.js",
  testing: "dist/src/testing/index.js",
};
const { peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Packages that are loaded from node_modules. Each must be one that `require` can load. */
const external = [
  "hostproof",
  ...Object.keys(peerDependencies),
  // These share objects with the user's own code.
  ...["@opentelemetry", "xstate"],
  // These look for files or packages at run time.
  ...["@grpc", "@photostructure", "express", "pino", "prom-client", "protobufjs"],
  // These bring their own copies of the other providers, which would double the bundle.
  ...["@ai-sdk/amazon-bedrock", "@ai-sdk/google-vertex"],
];

const posix = (path) => path.replaceAll(sep, "/");

/** Keeps the meaning of what a bundler cannot follow in our own modules. load.cjs gives `__urlOf` and `__import`. */
const ownModules = {
  name: "own-modules",
  transform: {
    filter: { id: `${posix(resolve("dist"))}/**`, code: /import\.meta\.url|\bimport\(|\blazyPackage\("/ },
    handler(code, file) {
      const path = JSON.stringify(posix(relative(out, file)));
      const oneOf = (_, folder, name) => {
        const files = readdirSync(join(dirname(file), folder)).filter((one) => one.endsWith(".js"));
        const cases = files.map((one) => `"${one.slice(0, -3)}": () => import("${folder}${one}")`);
        return `({ ${cases.join(", ")} })[${name}]()`;
      };
      // tsc wraps each specifier that is no literal. One that names no folder of ours is a user's module.
      return code
        .replace(/\blazyPackage\(("[^"]+")\)/g, "(() => require($1))")
        .replaceAll("import.meta.url", `__urlOf(${path})`)
        .replace(/\bimport\(__rewriteRelativeImportExtension\(`(\.[\w./-]+\/)\$\{(\w+)\}\.ts`\)\)/g, oneOf)
        .replaceAll("import(__rewriteRelativeImportExtension(", "__import((");
    },
  },
};

function fingerprint() {
  const hash = createHash("sha256").update(process.version);
  for (const folder of ["dist/src", "dist/examples", "scripts/bundle"]) {
    const files = readdirSync(folder, { recursive: true }).filter((name) => /\.[cm]?js$/.test(name));
    for (const name of files.sort()) hash.update(name).update(readFileSync(join(folder, name)));
  }
  return hash.update(readFileSync("package.json")).update(readFileSync("package-lock.json")).digest("hex");
}

// `npm start` builds each time, and must not take the files from under a command that is running.
const [stamp, stampFile] = [fingerprint(), join(out, ".stamp")];
if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) process.exit();

const { build } = await import("rolldown");
const { output: chunks } = await build({
  input: { command: "dist/src/cli/parse-arguments.js", ...libraries },
  platform: "node",
  external: external.map((name) => new RegExp(`^${name}(/|$)`)),
  resolve: { mainFields: ["module", "main"] },
  plugins: [ownModules],
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
  output: {
    dir: out,
    cleanDir: true,
    format: "cjs",
    strict: true,
    dynamicImportInCjs: false,
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name]-[hash].cjs",
    comments: false,
  },
});

const write = (name, content) => writeFileSync(join(out, name), content);

copyFileSync("scripts/bundle/load.cjs", join(out, "load.cjs"));
write("licenses.md", licensesOf(chunks.flatMap(({ moduleIds }) => moduleIds)));
for (const { name, fileName, exports } of chunks.filter(({ isEntry, name }) => isEntry && name in libraries)) {
  const names = exports.join(", ");
  write(`${name}.js`, `import { load } from "./load.cjs";\n\nexport const { ${names} } = load("./${fileName}");\n`);
}

// Every function is compiled, not only the top level. V8 takes bytecode only under the flags that it was saved with.
const { compile } = createRequire(import.meta.url)("./load.cjs");
setFlagsFromString("--no-lazy");
const scripts = chunks.map(({ fileName }) => [fileName, compile(join(out, fileName))]);
setFlagsFromString("--lazy");
for (const [fileName, script] of scripts) write(`${fileName}.v8`, script.createCachedData());
writeFileSync(stampFile, stamp);
