// Preloaded, it sets a process's calendar back by CLOCK_BEHIND_MS, to the day on which a fixture was made.
const behindMs = Number(process.env.CLOCK_BEHIND_MS);
const RealDate = Date;
const now = () => RealDate.now() - behindMs;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === "now" ? now : target[name]),
});
