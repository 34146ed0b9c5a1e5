// Preloaded into a gateway. Notes when each of its transactions began and ended, and leaves that in $COMMITS at exit.
const { writeFileSync } = require("node:fs");
const { DatabaseSync } = require(
  Number.parseInt(process.versions.node, 10) >= 26 ? "node:sqlite" : "@photostructure/sqlite",
);

/** The same clock in every process. */
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const commits = [];
let began;

const { prepare } = DatabaseSync.prototype;
DatabaseSync.prototype.prepare = function (sql) {
  const statement = prepare.call(this, sql);
  if (sql !== "BEGIN IMMEDIATE" && sql !== "COMMIT") return statement;
  return {
    run() {
      if (sql !== "COMMIT") began = nowMs();
      statement.run();
      if (sql === "COMMIT") commits.push([began, nowMs()]);
    },
  };
};

process.on("exit", () => commits.length > 0 && writeFileSync(process.env.COMMITS, JSON.stringify(commits)));
