// Loaded into the process that is measured. It writes that process's peak memory, in MB, to descriptor 3.
process.on("exit", () => require("node:fs").writeSync(3, String((process.resourceUsage().maxRSS * 1024) / 1e6)));
