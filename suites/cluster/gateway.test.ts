// Two servers and a worker on one database hold a session to its rules as one process does.

import { gatewayLimits } from "../../src/limits/gateway.ts";
import { testSessionRules } from "../../test/gateway/rules.ts";
import { office, startGateway } from "../../test/gateway/support.ts";
import { project } from "../../test/support/cli.ts";
import { openSite } from "./site.ts";

Object.assign(gatewayLimits, { holdMs: 100, holdingProgressMs: 50 });

testSessionRules(async (policy) => {
  const { dir } = project();
  const users = { ann: { token: "ann-token", scopes: ["*"] } };
  const site = await openSite({ mcpServers: { office: office(dir).server }, policy, users });
  await site.worker();
  const config = { dir, engine: site.engine, policy, users, functions: {} };
  return [await startGateway(config), await startGateway(config)];
});
