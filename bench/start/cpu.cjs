// Preloaded into the measured process: reports its CPU time, that of all its threads, on descriptor 3.
process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  require("node:fs").writeSync(3, String((user + system) / 1000));
});
