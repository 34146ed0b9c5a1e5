import { expect, test } from "vitest";
import { connect } from "../../test/gateway/support.ts";
import { officeProject, serve, tokens } from "../../test/server/serving.ts";
import { until } from "../../test/support/cli.ts";
import { button, looksRight, sees, signIn } from "./support.ts";

test("a session of the gateway is one timeline, in which a call can be approved", async () => {
  const policy = [
    { call: "desk/pay", precededBy: "desk/echo" },
    { call: "desk/pay", approve: true },
  ];
  const where = officeProject({ gateway: ["desk/*"], policy });
  const server = await serve(where);
  const { call } = await connect(server.url, { token: tokens.bob, name: "<b>my agent</b>" });
  const { _meta } = await call("desk__pay", { amount: 5 });
  await call("desk__echo", { text: "Globex" });
  const pay = () => call("desk__pay", { amount: 5, to: "Globex" });
  const waiting = pay();
  const page = await signIn(server, "local", `runs/${_meta["hostproof/run"]}`);
  await page.getByRole("link", { name: "Session <b>my agent</b>" }).click();
  await sees(page, "3 calls as bob");
  await button(page, "Approve").waitFor();
  expect(await page.locator("main li h2 a").allTextContents()).toEqual(["desk/pay", "desk/echo", "desk/pay"]);
  await looksRight(page, "session");
  await button(page, "Approve").click();
  await until(() => where.paid().length);
  expect([((await waiting).isError ? await pay() : await waiting).isError, where.paid()]).toEqual([undefined, [5]]);
});
