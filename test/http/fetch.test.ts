import { spawn } from "node:child_process";
import dns from "node:dns";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { TLSSocket } from "node:tls";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { isLoopback } from "../../src/common/proxy.ts";
import type { Failure } from "../../src/communication/failure.ts";
import { classifyFetchError, createFetch } from "../../src/communication/http.ts";
import type { Remote } from "../../src/communication/types.ts";
import { remoteLimits } from "../../src/limits/remote.ts";
import { testContext, until } from "../contract/tools.ts";
import { identity } from "./certificates.ts";
import { closedPort, closing, type Handler, listen, serve } from "./servers.ts";

const hello: Handler = (_, response) => response.end("hello");
const redirect =
  (status: number, location: string): Handler =>
  (_, response) =>
    response.writeHead(status, { location }).end();
const open = (url: string, more: Partial<Remote> = {}, context = testContext()): typeof fetch =>
  closing(createFetch({ url, headers: {}, ...more }, context)).fetch;
const failure = (work: Promise<Response>): Promise<Failure> =>
  work.then((response) => response.text()).then((text) => expect.unreachable(text.slice(0, 100)), classifyFetchError);
const verdict = async (work: Promise<Response>): Promise<string> => {
  const { kind, problem } = await failure(work);
  return `${kind} ${problem.code}`;
};
const post = { method: "POST", body: "pay" };

describe("credentials", () => {
  test("go to the configured origin alone, and the vault is read for each request", async () => {
    const [home, other, context] = [await serve(hello), await serve(hello), testContext()];
    const fetch = open(home.url, { headers: { "X-Key": "k", Authorization: "old" } }, context);
    await fetch(home.url);
    context.secrets.headers = { authorization: "new" };
    await fetch(new Request(`${home.url}/a`, post));
    await fetch(other.url);
    expect(home.seen).toMatchObject([
      { headers: { "x-key": "k", authorization: "old" } },
      { headers: { authorization: "new" }, body: "pay" },
    ]);
    expect(Object.keys(other.seen[0]?.headers ?? {}).sort()).toEqual(["connection", "host", "user-agent"]);
  });

  test("a URL's userinfo becomes Basic authentication", async () => {
    const home = await serve(hello);
    const url = home.url.replace("//", "//ann:p%40ss@");
    await open(url)(url);
    expect(home.seen[0]?.headers.authorization).toBe(`Basic ${btoa("ann:p@ss")}`);
  });

  test("none follows a redirect to another origin: not the config's, the caller's or the query's", async () => {
    const other = await serve(hello);
    const home = await serve(redirect(302, `${other.url}/x?key=planted&page=2`));
    const fetch = open(home.url, { headers: { "x-key": "planted" } });
    const response = await fetch(`${home.url}/?key=planted`, {
      headers: { "x-token": "planted", accept: "text/plain" },
    });
    expect([await response.text(), response.url]).toEqual(["hello", `${other.url}/x?page=2`]);
    expect(JSON.stringify(other.seen)).not.toContain("planted");
  });

  test("a client certificate is shown to the configured origin alone", async () => {
    const [server, client] = [identity("server"), identity("client")];
    const shown: unknown[] = [];
    const tls = { ...server.pem, ca: client.pem.cert, requestCert: true, rejectUnauthorized: false };
    const noting =
      (next: Handler): Handler =>
      (seen, response) => {
        shown.push((response.socket as TLSSocket).getPeerCertificate().subject?.CN);
        next(seen, response);
      };
    const other = await serve(noting(hello), tls);
    const home = await serve(noting(redirect(302, other.url)), tls);
    await open(home.url, { tls: { ca: server.files.cert, ...client.files } })(home.url);
    expect(shown).toEqual(["client", undefined]);
  });

  test("none gets into a problem", async () => {
    const url = `http://ann:planted@127.0.0.1:${await closedPort()}/planted?key=planted`;
    const failures = [
      await failure(open(url)(url)),
      await failure(open(url, { headers: { a: "planted\nb: c" } })(url)),
      await failure(open(url)(url, { headers: { a: "planted\nb: c" } })),
      await failure(open("planted")("http://[planted")),
      classifyFetchError(new Error("planted")),
    ];
    const codes = ["ENTITY_UNREACHABLE", "BAD_HEADER", "BAD_REQUEST", "BAD_URL", "CONNECTION_LOST"];
    expect(failures.map(({ problem }) => problem.code)).toEqual(codes);
    expect(JSON.stringify(failures)).not.toContain("planted");
  });
});

describe("redirects", () => {
  test("a POST follows 307 within its origin, and nothing else", async () => {
    const other = await serve(hello);
    const home = await serve((seen, response) => {
      const moves: Record<string, Handler> = {
        "/a": redirect(307, "/b"),
        "/see": redirect(303, "/b"),
        "/away": redirect(307, other.url),
      };
      (moves[seen.url] ?? hello)(seen, response);
    });
    const fetch = open(home.url);
    const statuses: number[] = [];
    for (const path of ["/a", "/see", "/away"]) statuses.push((await fetch(home.url + path, post)).status);
    expect(statuses).toEqual([200, 303, 307]);
    expect(home.seen.filter(({ url }) => url === "/b")).toMatchObject([post]);
    expect(other.seen).toEqual([]);
  });

  test("a loop ends", async () => {
    const home = await serve(redirect(302, "/"));
    expect((await open(home.url)(home.url)).status).toBe(302);
    expect(home.seen).toHaveLength(remoteLimits.redirectsMax + 1);
  });

  test("a refusal after a redirect proves nothing", async () => {
    const home = await serve(redirect(302, `http://127.0.0.1:${await closedPort()}`));
    expect((await failure(open(home.url)(home.url))).kind).toBe("unknown");
  });
});

// 0.0.0.0 does not count as loopback, yet leads to our own server should a guard fail.
describe("the TLS rule", () => {
  test("knows loopback from its look-alikes", () => {
    const hosts = ["localhost", "127.1", "[::1]", "localhost.example", "127.0.0.1.example", "128.0.0.1", "0.0.0.0"];
    expect(hosts.filter((host) => isLoopback(new URL(`http://${host}`)))).toEqual(hosts.slice(0, 3));
  });

  test("refuses plain HTTP off loopback, after a redirect too, unless it is waived", async () => {
    const server = await serve(hello);
    const url = `http://0.0.0.0:${server.port}`;
    const home = await serve(redirect(302, url));
    expect(await verdict(open(url)(url))).toBe("nothing-ran TLS_REQUIRED");
    expect(await verdict(open(home.url)(home.url))).toBe("unknown TLS_REQUIRED");
    expect(server.seen).toEqual([]);
    expect((await open(url, { insecure: true })(url)).status).toBe(200);
  });

  test("an entity elsewhere cannot send us to this machine", async () => {
    const inner = await serve(hello);
    const fetch = open(`https://0.0.0.0:${await closedPort()}`);
    expect(await verdict(fetch(inner.url))).toBe("nothing-ran FOREIGN_ORIGIN");
    expect(inner.seen).toEqual([]);
  });

  test("needs a CA that it knows, even when waived, and a client certificate where one is demanded", async () => {
    const [server, client] = [identity("server"), identity("client")];
    const { url, seen } = await serve(hello, { ...server.pem, ca: client.pem.cert, requestCert: true });
    const ca = server.files.cert;
    expect(await verdict(open(url, { insecure: true })(url, post))).toBe("nothing-ran TLS_FAILED");
    for (const tls of [{ ca }, { ca, ...identity("stranger").files }]) {
      expect((await failure(open(url, { tls })(url, post))).problem.remedy).toContain("tls.cert and tls.key");
    }
    expect(await verdict(open(url, { tls: { ca: `${ca}.gone` } })(url, post))).toBe("nothing-ran TLS_FILE");
    expect(await verdict(open(url, { tls: { ca, cert: ca, key: ca } })(url, post))).toBe("nothing-ran TLS_FAILED");
    expect(seen).toEqual([]);
    expect((await open(url, { tls: { ca, ...client.files } })(url, post)).status).toBe(200);
  });
});

describe("what a failure proves", () => {
  test("nothing ran if the name does not resolve", async () => {
    const url = `http://localhost:${await closedPort()}`;
    const notFound = Object.assign(new Error("no such host"), { code: "ENOTFOUND" });
    const lookup = vi
      .spyOn(dns, "lookup")
      .mockImplementation(((_: string, __: unknown, done: (error: Error) => void) => done(notFound)) as never);
    onTestFinished(() => lookup.mockRestore());
    expect(await failure(open(url)(url))).toMatchObject({
      kind: "nothing-ran",
      problem: { cause: expect.stringContaining("ENOTFOUND") },
    });
  });

  test.each(["GET", "POST"])("a reset on a reused socket is unknown, and the %s is not resent", async (method) => {
    const sockets = new Set<unknown>();
    const { url, seen } = await serve(({ url }, response) => {
      sockets.add(response.socket);
      return url === "/cut" ? response.socket?.resetAndDestroy() : response.end();
    });
    const fetch = open(url);
    await (await fetch(url)).text();
    await new Promise(setImmediate);
    expect(await verdict(fetch(`${url}/cut`, { method }))).toBe("unknown CONNECTION_LOST");
    expect([seen.length, sockets.size]).toEqual([2, 1]);
  });

  test("a body that is cut short is unknown", async () => {
    const { url } = await serve((_, response) => response.write("half", () => response.destroy()));
    expect(await verdict(open(url)(url))).toBe("unknown CONNECTION_LOST");
  });

  test("an error that only looks like a refusal is unknown", () => {
    expect(classifyFetchError(Object.assign(new Error(), { code: "ECONNREFUSED" })).kind).toBe("unknown");
  });

  test("an abort ends a handshake that hangs, and closing frees its socket", async () => {
    let [opened, closed] = [0, 0];
    const mute = await listen(createServer((socket) => void (++opened && socket.resume().on("close", () => closed++))));
    onTestFinished(mute.stop);
    const [url, abort] = [`https://127.0.0.1:${mute.port}`, new AbortController()];
    const client = createFetch({ url, headers: {} }, testContext());
    const pending = client.fetch(url, { signal: abort.signal });
    await until(() => opened);
    abort.abort(new Error("enough"));
    await expect(pending).rejects.toThrow("enough");
    await client.close();
    await until(() => closed);
    expect(await verdict(client.fetch(url))).toBe("nothing-ran CONNECTION_CLOSED");
  });
});

describe("size", () => {
  const tooMany = Buffer.alloc(remoteLimits.replyBytesMin + 1, "x");

  test("is bounded after decompression", async () => {
    const { url } = await serve(({ url }, response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(url === "/big" ? tooMany : "small")),
    );
    expect(await (await open(url)(url)).text()).toBe("small");
    expect(await verdict(open(url)(`${url}/big`))).toBe("unknown OUTPUT_TOO_LARGE");
  });

  test("is bounded for each event of a stream, not for the stream", async () => {
    const events = `data: ${"x".repeat(1_000_000)}\n\n`.repeat(18);
    const { url } = await serve(({ url }, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(url === "/big" ? tooMany : events),
    );
    expect((await (await open(url)(url)).text()).length).toBe(events.length);
    expect(await verdict(open(url)(`${url}/big`))).toBe("unknown OUTPUT_TOO_LARGE");
  });
});

test("a request is not written to a socket that its peer closed while this thread was busy", async () => {
  const script = `const server = http.createServer((_, response) => response.end("hello"));
    server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
    process.stdin.on("data", () => server.closeIdleConnections());`;
  const peer = spawn(process.execPath, ["-e", script]);
  onTestFinished(() => void peer.kill());
  const url = `http://127.0.0.1:${String(await once(peer.stdout, "data")).trim()}`;
  const fetch = open(url);
  await (await fetch(url)).text();
  await sleep(50); // Until the socket counts as idle.
  await readFile(new URL(import.meta.url)); // What follows runs inside a poll.
  peer.stdin.write("close");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  expect(await (await fetch(url, post)).text()).toBe("hello");
});
