// Explores the common kinds of sub-task at build time, so that no user's first run has to. Quick if nothing changed.
import { builtFolder, provedKinds } from "../dist/src/host/proved-kinds.js";
import { objections, verifySpecs } from "../dist/src/verify/plan.js";
import { smallSettings as settings } from "../dist/src/verify/shape.js";

const spec = (target, more) => ({
  id: "a common kind",
  targets: [{ capability: "any/call", protocol: "mcp", effect: "read", ...target }],
  needs: [],
  after: [],
  retries: 0,
  ...more,
});

// Each one lengthens the build, so the rarer ones are left to the run that needs them.
const specs = [
  spec({}, { each: true }),
  spec({}, { retries: 1 }),
  spec({ effect: "write" }),
  spec({ effect: "write", keyed: true }),
  spec({ protocol: "host" }),
  spec({ protocol: "host" }, { slotless: true }),
];

const proved = provedKinds(builtFolder);
const check = (specs, metered) =>
  objections(verifySpecs(specs, { settings, formulas: [], quick: true, metered, proved }));
const [problem] = [...check([...specs, spec({ effect: "idempotent" })], false), ...check(specs, true)];
if (problem) throw new Error(problem.cause);
