// Checks one model in a process of its own, and prints its counts. run.mjs times the whole process.
import { pathToFileURL } from "node:url";
import { check } from "hostproof/logic";

const [file, formula] = process.argv.slice(2);
const { default: model } = await import(pathToFileURL(file).href);
const { states, transitions, properties } = check(model, [formula]);
console.log(JSON.stringify({ states, transitions, verdict: properties[0].verdict }));
