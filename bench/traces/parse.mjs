// The plain way to load a trace, which judges nothing and rounds long integers.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";

const records = [];
for await (const line of createInterface(createReadStream(process.argv[2]))) records.push(JSON.parse(line));
console.log(records.length);
