// The peer: Temporal used the usual way, with an activity for each step and nothing else.
import { proxyActivities } from "@temporalio/workflow";

const { nothing } = proxyActivities({ startToCloseTimeout: "1m" });

export async function steps(count, lanes) {
  let started = 0;
  const lane = async () => {
    while (started++ < count) await nothing();
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}
