// A host with one stubborn server. It prints the server's pid, then waits to be ended, or exits without closing.
import { connect } from "../../src/communication/connect.ts";

const endpoint = {
  kind: "mcp-stdio",
  command: process.execPath,
  args: ["raw-server.mjs", "deaf"],
  env: {},
  cwd: import.meta.dirname,
};
const vault = { env: () => ({}) };
const connection = connect(endpoint, { entity: "peer", vault, outputBytesMax: 1000, onStale() {}, log() {} });
const never = new AbortController().signal;
const printPid = async () => {
  const outcome = await connection.invoke({ name: "pid", args: {}, effect: "read" }, { cancel: never, drop: never });
  process.stdout.write(`${outcome.output}\n`);
};
process.on("SIGINT", () => printPid().then(() => process.exit(0)));
await printPid();
