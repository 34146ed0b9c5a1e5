/** Ways to make these servers misbehave, switched on by PLANNER_FAULTS=name,name. The host knows nothing of them. */
export const faults = {
  "garbled-amount": "the broker hands the bank a hundredth of the amount, and reports the whole",
  "dropped-handoff": "the broker never calls the bank, and reports success",
  "slow-order": "the broker acknowledges an order at once, and pays 3 s later",
  "slow-confirmation": "the broker pays at once, and confirms 3 s later",
} as const;

export const hasFault = (name: keyof typeof faults): boolean =>
  (process.env.PLANNER_FAULTS ?? "").split(",").includes(name);
