import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface Relay {
  url: string;
  /** Names the loopback server that connections are passed to. */
  aim(url: string): void;
  close(): void;
}

/** An address for a host that has not started yet. Two hosts that call each other each need the other's first. */
export async function openRelay(): Promise<Relay> {
  let port = 0;
  const open = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      open.add(from);
      from.on("error", () => to.destroy()).on("close", () => open.delete(from));
      from.pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    aim(url) {
      port = Number(new URL(url).port);
    },
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}
