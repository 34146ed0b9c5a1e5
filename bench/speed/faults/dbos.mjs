import { DBOS } from "@dbos-inc/dbos-sdk";

/** `careful`: the workflow's id is the invoice's, and a time-out is not retried. */
export async function open({ postgres, fault, place, careful, keyed }, { pay, mail }, signal) {
  const shouldRetry = (error) => !/timed out/i.test(error.message);
  const limits = fault === "timeout" ? { timeoutMS: 1000, retriesAllowed: true, ...(careful && { shouldRetry }) } : {};
  const waiting = new Set();
  const approval = () => {
    waiting.add(DBOS.workflowID);
    return DBOS.recv("approval", 3600);
  };
  const job = DBOS.registerWorkflow(
    async () => {
      if (fault === "approvers") await approval();
      const key = keyed ? `${DBOS.workflowID} pay` : undefined;
      await DBOS.runStep(() => pay(key), { name: "pay", ...limits });
      if (fault === "waiting") await approval();
      await DBOS.runStep(mail, { name: "mail" });
    },
    { name: "job" },
  );
  // Each process that runs beside another has a name of its own. On launch it recovers what was pending under that name.
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: postgres, executorID: `p${place}`, logLevel: "error" });
  await DBOS.launch();
  const [{ workflowID: saved } = {}] = await DBOS.listWorkflows({});

  const ended = (handle) => handle.getResult().then(() => "completed");
  async function endedOrWaiting(handle) {
    let poll;
    const waits = new Promise((resolve) => {
      poll = setInterval(() => waiting.has(handle.workflowID) && resolve("waiting"), 50);
    });
    return await Promise.race([ended(handle), waits]).finally(() => clearInterval(poll));
  }
  return {
    async start() {
      const handle = await DBOS.startWorkflow(job, careful ? { workflowID: "INV-1" } : {})();
      signal.addEventListener("abort", () => DBOS.cancelWorkflow(handle.workflowID));
      return endedOrWaiting(handle);
    },
    resume: async () => ended(fault === "cancel" ? await DBOS.resumeWorkflow(saved) : DBOS.retrieveWorkflow(saved)),
    async retry() {
      const failed = (await DBOS.listWorkflowSteps(saved)).find(({ error }) => error);
      return ended(await DBOS.forkWorkflow(saved, failed.functionID));
    },
    async approve() {
      await DBOS.send(saved, "yes", "approval");
      return ended(DBOS.retrieveWorkflow(saved));
    },
    close: () => DBOS.shutdown({ workflowCompletionTimeoutMS: 2000 }),
  };
}
