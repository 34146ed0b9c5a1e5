// Loaded into the server that is measured. It answers each message with what the process uses.
process.on("message", () => {
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  process.send({
    heapMb: heapUsed / 1e6,
    rssMb: rss / 1e6,
    peakMb: (maxRSS * 1024) / 1e6,
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
  });
});
