// Loads the chunks of dist/bundle as `require` would, but with the bytecode that the build left beside each.
// V8 ignores bytecode from another version of itself, and then compiles the text as usual.
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { Script } = require("node:vm");

const modules = new Map();

// A script that comes from bytecode cannot use import() itself.
const importModule = (specifier) => import(specifier);

const urlOf = (path) => require("node:url").pathToFileURL(join(__dirname, path)).href;

function compile(filename, cachedData) {
  const parameters = "exports, require, module, __filename, __dirname, __import, __urlOf";
  const source = `(function (${parameters}) {${readFileSync(filename, "utf8")}\n})`;
  return new Script(source, { filename, cachedData });
}

function load(specifier) {
  if (!specifier.startsWith("./")) return require(specifier);
  if (modules.has(specifier)) return modules.get(specifier).exports;
  const filename = join(__dirname, specifier);
  const module = { exports: {} };
  modules.set(specifier, module);
  try {
    const run = compile(filename, readFileSync(`${filename}.v8`)).runInThisContext();
    run(module.exports, load, module, filename, __dirname, importModule, urlOf);
  } catch (error) {
    // Such as an optional package that is missing: the next attempt must fail too, and not find half a module.
    modules.delete(specifier);
    throw error;
  }
  return module.exports;
}

load.resolve = require.resolve;

module.exports = { compile, load };
