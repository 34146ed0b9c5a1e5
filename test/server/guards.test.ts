import { request } from "node:http";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { clientOf, officeProject, serve, step, tokens } from "./serving.ts";

/** fetch would not send a Host header of our choice. The request still goes to the server under test. */
const statusWith = (url: string, headers: Record<string, string>) =>
  new Promise((resolve, reject) => {
    const sent = request(`${url}/api/me`, { headers: { Authorization: `Bearer ${tokens.ann}`, ...headers } });
    sent
      .on("response", (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end();
  });

test("all but the health check, the card and the console's files need a token", async () => {
  const server = await serve(officeProject());
  for (const client of [server.nobody, clientOf(server.url, "wrong"), clientOf(server.url, "constructor")]) {
    for (const path of ["/api/runs", "/api/nothing", "/API/runs", "/metrics", "/openapi.json", "/mcp"]) {
      const { status, headers } = await client.get(path);
      expect([path, status, headers.get("WWW-Authenticate")]).toEqual([path, 401, 'Bearer realm="hostproof"']);
    }
  }
  for (const path of ["/healthz", "/.well-known/agent-card.json", "/"])
    expect((await server.nobody.get(path)).status).toBe(200);
  expect((await server.nobody.get("/")).headers.get("Content-Security-Policy")).toContain("default-src 'self'");
  expect(await server.ann.get("/api/nothing")).toMatchObject({ status: 404, code: "NOT_FOUND" });
  expect((await server.ann.get("/api/runs/%E0%A4%A")).status).toBe(400);
});

test("a foreign Host or Origin is refused, even with a token", async () => {
  const { url } = await serve(officeProject(), ["--public-url", "https://agents.example/", "--allow-host", "Inner"]);
  const { port } = new URL(url);
  const cases: [Record<string, string>, number][] = [
    [{ Host: `localhost:${port}`, Origin: `http://localhost:${port}` }, 200],
    [{ Host: "agents.example", Origin: "https://agents.example" }, 200],
    [{ Host: "inner:8080" }, 200],
    [{ Origin: "https://agents.example" }, 200],
    [{ Host: `other.example:${port}`, Origin: `http://other.example:${port}` }, 403],
    [{ Host: "other.example@localhost" }, 403],
    [{ Origin: "https://other.example" }, 403],
    [{ Origin: "http://127.0.0.1:1" }, 403],
    [{ Origin: "null" }, 403],
  ];
  for (const [headers, status] of cases) expect([headers, await statusWith(url, headers)]).toEqual([headers, status]);
});

test("a large body, and a user past their rate, are refused while others go on", async () => {
  const server = await serve(officeProject(), ["--rate-limit", "3"]);
  const large = await server.bob.post("/api/runs", step("desk/echo", { text: "x".repeat(5_000_000) }));
  expect(large).toMatchObject({ status: 413, code: "LIMIT_BODY" });
  const replies = await Promise.all(Array.from({ length: 8 }, () => server.ann.get("/api/me")));
  const refused = replies.filter(({ status }) => status !== 200);
  expect(refused).toMatchObject(Array(5).fill({ status: 429, code: "LIMIT_RATE" }));
  expect(Number(refused[0]?.headers.get("Retry-After"))).toBeGreaterThan(0);
  expect((await server.bob.get("/api/me")).status).toBe(200);
});

test("past a hundred wrong tokens an address is refused, but for users who were already in", async () => {
  const server = await serve(officeProject());
  await server.ann.get("/api/me");
  const stranger = clientOf(server.url, "wrong");
  const replies = await Promise.all(Array.from({ length: 102 }, () => stranger.get("/api/me")));
  expect(replies.filter(({ status }) => status === 429)).toHaveLength(2);
  expect((await server.bob.get("/api/me")).status).toBe(429);
  expect((await server.ann.get("/api/me")).status).toBe(200);
});

test("a token is made and printed only when none is set", async () => {
  const start = async (config: object) => {
    const started = project({ "hostproof.yaml": config }).start(["serve", "--port", "0", "--json"], {
      env: { HOSTPROOF_TOKEN: undefined },
    });
    return JSON.parse((await started.sees(/^\{[\s\S]*?\n\}/))[0]);
  };
  const { url, token } = await start({ name: "bare" });
  expect((await clientOf(url, token).get("/api/me")).body).toMatchObject({ user: "local", host: "bare" });
  expect(await start({ users: { ann: { token: tokens.ann } } })).not.toHaveProperty("token");
});

test("bad flags, a port in use and a shared token exit 2", async () => {
  const office = officeProject();
  const { port } = new URL((await serve(office)).url);
  const cases: [string[], string, string?][] = [
    [["--port", port], "is in use"],
    [["--port", "http"], "is no port"],
    [["--public-url", "agents.example"], "--public-url"],
    [["--drain", "soon"], "no duration"],
    [["--port", "0"], 'also the token of "ann"', tokens.ann],
  ];
  for (const [args, words, token] of cases) {
    const { code, stderr } = await office.cli(["serve", ...args], { env: { HOSTPROOF_TOKEN: token } });
    expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  }
});
