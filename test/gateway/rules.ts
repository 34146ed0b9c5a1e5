// The rules of a session. Both stores are held to these, with `start` giving two servers that share one.
import { writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { until } from "../support/cli.ts";
import { connect, verdict, words } from "./support.ts";

export function testSessionRules(start) {
  test("order, origins and totals span a session, whichever server a call reaches", async () => {
    const [one, two] = await start([
      { call: "office/pay", precededBy: "office/mail" },
      { call: "office/pay", origin: { to: ["office/vendor"] }, total: { of: "args.amount", atMost: 100 } },
    ]);
    const [a, b] = [await connect(one.url), await connect(two.url, { modern: false })];
    await a.call("vendor", { id: 1 });
    const acme = (amount) => ({ to: "DE-ACME", amount });
    expect(words(await b.call("pay", acme(1)))).toContain("Call office/mail first");
    await b.call("mail");
    expect(words(await a.call("pay", { to: "XX-EVIL", amount: 1 }))).toContain("it comes from office/mail");
    expect(words(await a.call("pay", { to: "XX-OTHER", amount: 1 }))).toContain("it comes from model");

    const results = await Promise.all(
      [30.1, 30.2, 30.3, 30.4, 30.5, 30.6].map((amount, at) => [a, b][at % 2].call("pay", acme(amount))),
    );
    expect(results.map(verdict).sort().join(" ")).toBe("POLICY_TOTAL POLICY_TOTAL POLICY_TOTAL ok ok ok");
    expect(one.calls("pay")).toHaveLength(3);
    const [, left] = /At most (\d\.?\d?) more/.exec(words(await a.call("pay", acme(10))));
    expect(verdict(await b.call("pay", acme(Number(left))))).toBe("ok");

    for (const other of [{ session: "other" }, { user: "local" }, { name: "another client" }]) {
      const { call } = await connect(one.url, other);
      await call("mail");
      expect(verdict(await call("pay", acme(99)))).toBe("POLICY_ORIGIN");
      await call("vendor", { id: 1 });
      expect(verdict(await call("pay", acme(99)))).toBe("ok");
    }
  });

  test("of two calls that may not be together, just one leaves, and one that failed still counts", async () => {
    const [one, two] = await start([
      { neverTogether: ["office/mail", "office/post"] },
      { neverTogether: ["office/broken", "office/pay"] },
      { call: "office/pay", approve: true },
    ]);
    for (const session of ["s1", "s2", "s3"]) {
      const [a, b] = [await connect(one.url, { session }), await connect(two.url, { session })];
      const results = await Promise.all([a.call("mail"), b.call("post", { session })]);
      expect(results.map(verdict).sort()).toEqual(["POLICY_NEVER_TOGETHER", "ok"]);
    }
    expect(one.calls("mail").length + one.calls("post").length).toBe(3);

    const { call } = await connect(one.url);
    const { run } = (await call("pay", { amount: 1 })).structuredContent;
    await call("broken");
    await two.host.answer(run, "w1", "yes");
    expect([verdict(await call("pay", { amount: 1 })), one.calls("pay")]).toEqual(["POLICY_NEVER_TOGETHER", []]);
  });

  test("formulas bind a session", async () => {
    const [one, two] = await start([
      { formula: 'AG(invoked("office/pay") -> completed("office/vendor"))' },
      { formula: 'AG !(running("office/hang") && running("office/post"))' },
    ]);
    const [a, b] = [await connect(one.url), await connect(two.url)];
    expect(words(await a.call("pay", { amount: 1 }))).toContain("allowed once office/vendor has been completed");
    await b.call("vendor");
    expect(verdict(await a.call("pay", { amount: 1 }))).toBe("ok");
    expect(verdict(await b.call("post"))).toBe("ok");
    const hanging = a.call("hang");
    await until(() => one.calls("hang").length);
    expect(words(await b.call("post"))).toContain("while office/hang is running");
    writeFileSync(`${one.log}.go`, "");
    expect([verdict(await hanging), verdict(await b.call("post"))]).toEqual(["ok", "ok"]);
  });

  test("of the same write that comes several times at once, one is sent, whichever servers they reach", async () => {
    const [one, two] = await start([]);
    const clients = [await connect(one.url), await connect(one.url), await connect(two.url)];
    // Each has looked for an earlier call before any stores its key, and none is answered before all have tried to.
    for (const method of ["like", "addFirst"]) {
      let done = 0;
      for (const { undelivered } of [one.host.store, two.host.store]) {
        const real = undelivered[method].bind(undelivered);
        vi.spyOn(undelivered, method).mockImplementation(async (...args) => {
          const found = await real(...args);
          done += 1;
          await until(() => done >= clients.length);
          return found;
        });
      }
    }
    const results = await Promise.all(clients.map(({ call }) => call("post", { n: 1 })));
    expect(one.calls("post")).toHaveLength(1);
    expect(results.map(verdict)).toEqual(["ok", "ok", "ok"]);
    expect(results.filter((result) => words(result).includes("not made a second time"))).toHaveLength(2);
    await until(async () => !words(await clients[0].call("post", { n: 1 })).includes("not made"));
    expect(one.calls("post")).toHaveLength(2);
  });
}
