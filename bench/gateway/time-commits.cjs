// Preloaded into a gateway. Notes when each of its transactions began and ended, and leaves that in $COMMITS at exit.
const { writeFileSync } = require("node:fs");
const Module = require("node:module");

/** The same clock in every process. */
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const commits = [];
let began;

function timed(sql, statement) {
  if (sql !== "BEGIN IMMEDIATE" && sql !== "COMMIT") return statement;
  return {
    run() {
      if (sql !== "COMMIT") began = nowMs();
      statement.run();
      if (sql === "COMMIT") commits.push([began, nowMs()]);
    },
  };
}

// The driver's own methods cannot be replaced.
const load = Module.prototype.require;
Module.prototype.require = function (name) {
  const loaded = load.call(this, name);
  if (name !== "node:sqlite" && name !== "@photostructure/sqlite") return loaded;
  return {
    DatabaseSync: class {
      constructor(file) {
        this.database = new loaded.DatabaseSync(file);
      }
      exec = (sql) => this.database.exec(sql);
      close = () => this.database.close();
      prepare = (sql) => timed(sql, this.database.prepare(sql));
    },
  };
};

process.on("exit", () => commits.length > 0 && writeFileSync(process.env.COMMITS, JSON.stringify(commits)));
