import { Console } from "node:console";
import { once } from "node:events";
import { messageOf } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import { checkGateway, checkSessionName } from "../../host/gateway.ts";
import { checkUser } from "../../host/start.ts";
import { peerLimits } from "../../limits/peers.ts";
import { type PlanningFlags, usageError } from "../flags.ts";
import { note } from "../output.ts";
import { withSession } from "../session.ts";

export async function mcp(_args: string[], flags: PlanningFlags): Promise<number> {
  if (flags.json)
    throw usageError("mcp speaks MCP on stdout, so it cannot print a document there.", "Leave out --json.");
  globalThis.console = new Console(process.stderr); // A library's log line on stdout would break the protocol.
  const loading = Promise.all([
    import("../../server/peers/mcp-stdio.ts"),
    import("../../server/peers/mcp-tools.ts"),
    import("../../server/service.ts"),
    import("../../server/peers/gateway-tools.ts"),
  ]);
  return await withSession(flags, { fresh: true }, async ({ host, interrupts }) => {
    const [{ serveMcpOnStdio }, { catalogueOf }, { RunService }, { GatewayTools }] = await loading;
    const { name, file } = host.settings;
    const user = checkUser(host.settings, flags.user ?? localUser);
    checkGateway(host.settings);
    const [catalogue, gateway] = [catalogueOf(host.settings, user), new GatewayTools(host)];
    let service: InstanceType<typeof RunService> | undefined;
    const options = {
      name,
      user,
      catalogue: () => catalogue,
      gateway,
      session: flags.session === undefined ? undefined : checkSessionName(flags.session),
      abortCancels: true,
      // It resumes unfinished runs, which is no job for the copy that a client starts only to ask its version.
      get service() {
        service ??= new RunService(host, { failed: (error) => note(messageOf(error)) });
        return service;
      },
    };
    // Before the SDK hears of it: a client that quits aborts its calls, and that is no cancel of their runs.
    const stop = (): void => {
      service?.close();
      if (!interrupts.signal.aborted) interrupts.interrupt();
    };
    process.stdin.once("end", stop).once("close", stop);
    const server = serveMcpOnStdio(options);
    // Clients start a server in a folder of their own choosing, where no config is found.
    note(file ? `${name} is serving MCP on stdio.` : "No hostproof.yaml was found. Give its full path with --config.");

    if (!interrupts.signal.aborted) await once(interrupts.signal, "abort");
    service?.close();
    const left = await service?.drain(AbortSignal.timeout(peerLimits.stdioDrainMs));
    if (left) note("Unfinished runs are saved, and go on at the next start.");
    gateway.close();
    await server.close();
    return 0;
  });
}
