// What every store must do. `open` gives two processes' holds on one empty store,
// and a way to make every owner look dead.

import { afterEach, beforeEach, expect, test } from "vitest";
import { ExactNumber } from "../../src/common/number.ts";
import { announcing } from "../../src/store/outbox.ts";
import type { Append, Store } from "../../src/store/store.ts";
import { ledgerContract } from "./ledger-contract.ts";

export const appendOf = (run: string, seq: number, count: number, more: Partial<Append> = {}): Append => ({
  run,
  create: seq === 0 ? { user: "ann", startedAt: 0 } : undefined,
  seq,
  links: Array.from({ length: count }, (_, at) => ({ body: `${run} ${seq + at}`, hash: `#${run} ${seq + at}` })),
  releases: [],
  receipts: [],
  status: "running",
  dueAt: null,
  leave: false,
  ...more,
});

const amount = (amount, atMost, key = "pay") => ({ key, amount, atMost, per: "day" as const });
const exact = (text: string) => new ExactNumber(text);
const problem = { code: "BROKEN", cause: "It broke.", remedy: "Mend it." };
const ids = (rows) => rows.map(({ run }) => run);

export function storeContract(open: () => Promise<[Store, Store, () => Promise<unknown>]>): void {
  let one: Store;
  let other: Store;
  let silence: () => Promise<unknown>;
  const takeOver = (store: Store, run: string) => silence().then(() => store.claim(run));
  beforeEach(async () => {
    [one, other, silence] = await open();
  });
  afterEach(() => Promise.all([one.close(), other.close()]));

  ledgerContract(() => [one, other, silence], appendOf);

  const event = (id: string, at = 10, topic = "t") =>
    ({ id, topic, at, until: at + 100, message: { type: "event", value: id, user: "ann" } }) as const;
  const waitingFor = (run: string, until = 50, topic = "t") =>
    appendOf(run, 0, 1, { eventWaits: [{ task: 3, opens: { topic, at: 20, until } }] });

  test("an event goes to the inbox of every run that still waits for it, and leaves with the wait", async () => {
    await one.commit([waitingFor("a"), waitingFor("b"), waitingFor("late", 25), waitingFor("c", 50, "other")]);
    expect((await other.events.add(event("e", 30)))?.sort()).toEqual(["a", "b"]);
    expect(await other.events.add(event("e", 31))).toBeUndefined();
    expect(await one.unread(["a"])).toMatchObject([{ message: { type: "event", task: 3, value: "e" } }]);
    await one.commit([appendOf("a", 1, 1, { eventWaits: [{ task: 3 }] })]);
    expect(ids(await one.unread(["a", "b", "c", "late"]))).toEqual(["b"]);
  });

  test("the commit that opens a wait is given the oldest event that is still kept", async () => {
    for (const early of [event("old", -90), event("z"), event("y")]) expect(await other.events.add(early)).toEqual([]);
    const taken = async (run: string) =>
      (await one.commit([waitingFor(run)])).unread.map(({ message }) => message.value);
    expect([await taken("a"), await taken("b"), await taken("c")]).toEqual([["z"], ["y"], []]);
  });

  test("an event and its wait that come at once find each other", async () => {
    const runs = Array.from({ length: 20 }, (_, at) => `r${at}`);
    for (const run of runs)
      await Promise.all([one.commit([waitingFor(run, 50, run)]), other.events.add(event(run, 10, run))]);
    expect(ids(await one.unread(runs))).toEqual(runs);
  });

  test("a list of the runs that are awake leaves out those that were left asleep", async () => {
    const listing = (asleep: boolean) => ({ title: "t", dryRun: false, unknown: false, words: "", asleep });
    const left = (run: string, asleep: boolean) =>
      appendOf(run, 0, 1, { status: "waiting", leave: true, listing: listing(asleep) });
    await one.commit([left("a", false), left("b", true), left("c", true)]);
    await other.claim("c");
    expect(ids(await one.list({ limit: 9, unfinished: true, awake: true })).sort()).toEqual(["a", "c"]);
  });

  test("entries, payloads, large values and files come back as they went in", async () => {
    const links = [
      { body: '{"a":"\\u0000 \\" é 😀"}', hash: "h0", payload: '{"n":12345678901234567890}' },
      { body: "NULL", hash: "h1" },
      { body: "{}", hash: "h2", payload: "" },
    ];
    const bytes = Uint8Array.from({ length: 256 }, (_, at) => at);
    const blobs = new Map([["b", `"${"x".repeat(100_000)}"`]]);
    const files = new Map(Object.entries({ all: bytes, part: bytes.subarray(7, 9), none: new Uint8Array() }));
    await one.commit([appendOf("a", 0, 0, { links, blobs, files }), appendOf("b", 0, 1, { blobs, files })]);
    expect(await other.links("a", 0, Number.POSITIVE_INFINITY)).toStrictEqual(links);
    expect(await other.links("a", 1, 2)).toEqual([links[1]]);
    expect(await other.links("absent", 0, 9)).toEqual([]);
    expect(await other.blobs(["b", "absent"])).toEqual(blobs);
    for (const [hash, file] of files) expect([...(await other.file(hash))]).toEqual([...file]);
    expect(await other.file("absent")).toBeUndefined();
    expect(await other.row("a")).toMatchObject({ user: "ann", length: 3, head: "h2", owned: true, crashes: 0 });
  });

  test("a target is known once a commit that names it has landed", async () => {
    await one.commit([appendOf("a", 0, 1, { targets: ["x", "x"] }), appendOf("b", 0, 1, { targets: ["x", "y"] })]);
    await other.commit([appendOf("a", 1, 1, { targets: ["z"] })]); // Not its run.
    expect((await other.targets.known(["x", "y", "z"])).sort()).toEqual(["x", "y"]);
    expect(await other.targets.known([])).toEqual([]);
  });

  test("answers are listed for who gave them and for whose run got them, newest first and in pages", async () => {
    const answered = (run, wait, answerer, at) => ({ run, wait, answerer, requester: "ann", at });
    const [first, second] = [answered("a", "w1", "b\0b", 5), answered("a", "w2", "b\0b", 5)];
    const third = answered("b", "w1", "cy", 9);
    await one.commit([appendOf("a", 0, 1, { answered: [first, second] }), appendOf("b", 0, 1, { answered: [third] })]);
    await other.commit([appendOf("a", 1, 1, { answered: [answered("a", "w3", "cy", 7)] })]); // Not its run.
    const got = { user: "ann", role: "requester", limit: 9 } as const;
    expect(await other.answers.list({ ...got, limit: 2 })).toEqual([third, second]);
    expect(await other.answers.list({ ...got, before: second })).toEqual([first]);
    expect(await other.answers.list({ ...got, since: 6 })).toEqual([third]);
    expect(await other.answers.list({ ...got, role: "answerer" })).toEqual([]);
    expect(await other.answers.list({ ...got, role: "answerer", user: "b\0b" })).toEqual([second, first]);
  });

  const announcement = (run, id, more = {}) => ({
    subscription: "chat",
    id,
    kind: "approval" as const,
    run,
    at: 1,
    dueAt: 50,
    count: 1,
    items: [{ run, wait: id, args: { amount: exact("12345678901234567890"), to: "a\0b" } }],
    ...more,
  });

  test("announcements land with their commit, and are held only while their run is at work", async () => {
    await one.commit([appendOf("a", 0, 1, { announcements: [announcement("a", "w1"), announcement("a", "w2")] })]);
    await other.commit([appendOf("a", 1, 1, { announcements: [announcement("a", "w3")] })]); // Not its run.
    expect(await other.outbox.due("chat", 49)).toEqual([]);
    expect(await other.outbox.due("chat", 50)).toMatchObject([{ run: "a", notice: null, count: 2, at: 1, tries: 0 }]);
    await one.commit([appendOf("a", 1, 1, { status: "waiting" })]);
    expect(await other.outbox.due("chat", 2)).toHaveLength(1);
    expect(await other.outbox.due("mail", 99)).toEqual([]);
  });

  test("a notice is with one process at a time, and keeps its items from try to try", async () => {
    const [first, second] = [announcement("a", "w1"), announcement("b", "w2")];
    await one.commit([
      appendOf("a", 0, 1, { announcements: [first] }),
      appendOf("b", 0, 1, { announcements: [second] }),
    ]);
    const all = { subscription: "chat", kind: "approval" } as const;
    expect([await one.outbox.begin("n1", all, 100), await other.outbox.begin("n2", all, 100)]).toEqual([true, false]);
    await one.commit([appendOf("a", 1, 1, { announcements: [announcement("a", "w3", { dueAt: 999 })] })]);
    expect(await other.outbox.due("chat", 99)).toEqual([]);
    expect([await other.outbox.hold("n1", 100, 200), await one.outbox.hold("n1", 100, 201)]).toEqual([true, false]);
    await other.outbox.postpone("n1", 300, 1, problem);
    expect(await one.outbox.due("chat", 300)).toMatchObject([
      { notice: "n1", dueAt: 300, count: 2, tries: 1, problem },
    ]);
    expect((await one.outbox.read("n1"))?.items).toEqual([...first.items, ...second.items]);
    await one.outbox.remove("n1");
    expect(await other.outbox.undelivered()).toMatchObject([{ notice: null, run: "a", count: 1 }]);
    expect([await one.outbox.removeOlderThan(1), await one.outbox.removeOlderThan(2)]).toEqual([false, true]);
  });

  test("of two swaps of a shared value one wins, and only what goes with that one is written", async () => {
    const swap = (store: Store, from, to) =>
      store.keyValues.swap("k", { from, to }, announcing(announcement(undefined, `to ${to.n}`)));
    for (const [from, next] of [
      [undefined, 1],
      [{ n: 1 }, 2],
    ] as const) {
      const won = await Promise.all([one, other].map((store) => swap(store, from, { n: next })));
      expect(won.sort()).toEqual([false, true]);
    }
    expect(await swap(one, { n: 1 }, { n: 3 })).toBe(false);
    expect(await other.keyValues.get("k")).toEqual({ n: 2 });
    expect(await other.outbox.undelivered()).toMatchObject([{ run: "", count: 2 }]);
    await one.keyValues.swap("past", { from: undefined, to: 1, until: Date.now() - 1 });
    expect(await other.keyValues.get("past")).toBeUndefined();
    expect(await other.keyValues.swap("past", { from: undefined, to: 2 })).toBe(true);
    expect([await one.keyValues.delete("k"), await other.keyValues.delete("k")]).toEqual([true, false]);
  });

  test("a trigger keeps its latest firings", async () => {
    const firing = (at: number) => ({ at: new Date(at).toISOString(), status: "started" as const, run: `r${at}` });
    await one.firings.record("other", "0", firing(0));
    for (let at = 0; at < 102; at++) await one.firings.record("daily", String(at), firing(at));
    const kept = await other.firings.latest("daily", 999);
    expect([kept.length, kept[0], kept.at(-1)]).toEqual([100, firing(101), firing(2)]);
    expect(await other.firings.find("other", "0")).toEqual(firing(0));
  });

  test("runs are found by prefix, user, key and dialogue, whatever their words hold", async () => {
    const [user, session] = ["a\0'b", 's\0"'];
    await one.commit([appendOf("aa1", 0, 1, { create: { user, session, key: "k", startedAt: 1 } })]);
    await one.commit([appendOf("aa2", 0, 1, { create: { user, session, startedAt: 2 }, status: "completed" })]);
    await one.commit([appendOf("b", 0, 1)]);
    expect([await other.find("aa"), await other.find("b"), await other.find("%")]).toEqual([["aa1", "aa2"], ["b"], []]);
    expect(ids(await other.list({ limit: 2 }))).toEqual(["b", "aa2"]);
    expect(ids(await other.list({ limit: 9, unfinished: true }))).toEqual(["b", "aa1"]);
    expect(await other.list({ limit: 9, user, before: "aa2" })).toMatchObject([{ run: "aa1", user }]);
    expect([await other.keyed(user, "k"), await other.keyed("ann", "k")]).toEqual(["aa1", undefined]);
    expect(await other.dialogue(user, session)).toEqual(["aa1", "aa2"]);
    expect(ids(await other.rows(["b", "absent", "b\0"]))).toEqual(["b"]);
  });

  test("runs are searched by their rows and their latest listings", async () => {
    const listing = {
      title: "Pay\0 é",
      playbook: "pay",
      dryRun: false,
      unknown: false,
      asleep: false,
      words: "pay é\n100%",
    };
    const create = { user: "bob", startedAt: 5000 };
    await one.commit([appendOf("a", 0, 1, { listing })]);
    await one.commit([appendOf("b", 0, 1, { listing, create })]);
    const later = { ...listing, playbook: undefined, unknown: true, words: "inv_17" };
    await one.commit([appendOf("b", 1, 1, { listing: later, status: "failed", leave: true })]);
    const found = async (filters) => ids(await other.list({ limit: 9, ...filters })).join("");
    const cases = [
      [{ find: "PAY  E\u0301" }, "a"],
      [{ find: "%" }, "a"],
      [{ find: "_" }, "b"],
      [{ find: "é 100" }, ""],
      [{ playbook: "pay" }, "a"],
      [{ unknown: true }, "b"],
      [{ unknown: false }, "a"],
      [{ statuses: ["failed", "running"] }, "ba"],
      [{ statuses: ["failed"], user: "ann" }, ""],
      [{ since: 5000 }, "b"],
      [{ runs: [] }, ""],
      [{ runs: ["a", "absent"], unfinished: true, find: "pay", before: "b" }, "a"],
    ];
    for (const [filters, expected] of cases) expect(await found(filters), JSON.stringify(filters)).toBe(expected);
    await one.listings.setUnknown("b", false);
    await one.listings.fill(new Map([["a", later]]));
    expect(Object.fromEntries(await other.listings.of(["a", "b", "absent"]))).toEqual({
      a: { ...listing, words: undefined, asleep: undefined },
      b: { title: listing.title, dryRun: false, unknown: false },
    });
    expect(await other.row("b")).toMatchObject({ startedAt: 5000 });
  });

  test("an idempotency key starts one run, also within one commit", async () => {
    const keyed = (run) => appendOf(run, 0, 1, { create: { user: "ann", key: "k", startedAt: 0 } });
    expect((await one.commit([keyed("a"), keyed("b")])).refused).toEqual(["b"]);
    expect((await other.commit([keyed("c")])).refused).toEqual(["c"]);
    expect(ids(await one.list({ limit: 9 }))).toEqual(["a"]);
  });

  test("only the owner commits, from where the run ends, and a refused append leaves nothing", async () => {
    await one.commit(["a", "b", "c"].map((run) => appendOf(run, 0, 1)));
    await one.reserve("a", "a 0", "d", [amount(5, 5)]);
    const id = await one.post("a", { type: "cancel" });
    expect(await other.claim("a")).toBeUndefined();
    expect(await takeOver(other, "a")).toMatchObject({ owned: true, crashes: 1 });
    const late = appendOf("a", 1, 1, { releases: ["a 0"], receipts: [{ id }], blobs: new Map([["x", "1"]]) });
    expect(await one.commit([late, appendOf("b", 2, 1), appendOf("c", 1, 1)])).toEqual({
      refused: ["a", "b"],
      unread: [],
    });
    expect([await one.links("a", 1, 9), await one.receipt(id), (await one.blobs(["x"])).size]).toEqual([
      [],
      undefined,
      0,
    ]);
    expect(await one.reserve("c", "c 0", "d", [amount(1, 5)])).toEqual({ refused: "pay" });
    expect(await one.reserve("a", "a 1", "e", [amount(1, 5)])).toEqual({ lost: true });
    expect(await one.renew(["a", "c"].map((run) => ({ run, progress: {} })))).toEqual(["a"]);
    await one.leave("a");
    expect((await other.commit([late])).refused).toEqual([]);
  });

  test("a commit can be repeated, but not once another process has the run", async () => {
    const appends = [appendOf("a", 0, 2), appendOf("a", 2, 1), appendOf("a", 3, 1, { leave: true })];
    for (const append of appends) for (const _ of [1, 2]) expect((await one.commit([append])).refused).toEqual([]);
    expect(await one.links("a", 0, 9)).toEqual(appendOf("a", 0, 4).links);
    await one.claim("a");
    await one.commit([appendOf("a", 4, 1)]);
    await takeOver(other, "a");
    expect((await one.commit([appendOf("a", 4, 1)])).refused).toEqual(["a"]);
  });

  test("crashes count up until the run gets further or is let go, and a finished run cannot be had", async () => {
    await one.commit([appendOf("a", 0, 1)]);
    await takeOver(other, "a");
    await other.commit([appendOf("a", 1, 1)]);
    expect([(await takeOver(one, "a")).crashes, (await one.claim("a")).crashes]).toEqual([2, 2]);
    await one.commit([appendOf("a", 2, 1, { progressed: true })]);
    expect((await takeOver(other, "a")).crashes).toBe(1);
    await other.commit([appendOf("a", 3, 0, { leave: true })]);
    expect(await one.claim("a")).toMatchObject({ crashes: 0, length: 3, head: "#a 2" });
    await one.commit([appendOf("a", 3, 1, { status: "completed", leave: true })]);
    expect(await takeOver(one, "a")).toBeUndefined();
  });

  test("a run is due when it was cut short, its deadline has come or it has a message, unless set aside", async () => {
    const waiting = (dueAt) => ({ status: "waiting" as const, dueAt, leave: true });
    const runs = { cut: { leave: true }, held: {}, late: waiting(1.5), early: waiting(9e12), told: waiting(null) };
    await one.commit(Object.entries({ ...runs, aside: {} }).map(([run, more]) => appendOf(run, 0, 1, more)));
    await one.leave("aside", [problem]);
    expect(ids(await other.due()).sort()).toEqual(["cut", "late"]);
    expect(await other.row("aside")).toMatchObject({ owned: false, trouble: [problem] });
    for (const run of ["told", "aside", "held", "cut"]) await other.post(run, { type: "resume" });
    expect(ids(await other.due()).sort()).toEqual(["aside", "cut", "late", "told"]);
  });

  test("messages keep their order and their digits, and are unread until their receipt", async () => {
    await one.commit([appendOf("a", 0, 1), appendOf("b", 0, 1)]);
    const answer = { type: "answer" as const, wait: "w", value: [exact("12345678901234567890"), "\0"], user: "ann" };
    const [first, second] = [await other.post("a", { type: "cancel" }), await other.post("a", answer)];
    await other.post("b", { type: "resume" });
    expect((await one.unread(["a"])).map(({ id }) => id)).toEqual([first, second]);
    const { unread } = await one.commit([appendOf("a", 1, 0, { receipts: [{ id: first, problem }] })]);
    expect(unread).toStrictEqual([{ id: second, run: "a", message: answer }]);
    expect([await other.receipt(first), await other.receipt(second)]).toEqual([{ problem }, undefined]);
    await other.discard(second);
    expect(ids(await one.unread(["a", "b"]))).toEqual(["b"]);
  });

  test("totals are exact, idempotent for a holder, all or nothing, and given back by a commit", async () => {
    await one.commit([appendOf("a", 0, 1)]);
    const fits = async (holder, ...amounts) => !(await one.reserve("a", holder, "d", amounts)).refused;
    expect([await fits("1", amount(0.1, 0.3)), await fits("2", amount(0.2, 0.3), amount(0.2, 0.3))]).toEqual([
      true,
      true,
    ]);
    expect([await fits("2", amount(0.2, 0.3)), await fits("3", amount(1e-30, 0.3))]).toEqual([true, false]);
    expect([await fits("4", amount(1e15, 1e15, "big")), await fits("5", amount(4, 1e15, "big"))]).toEqual([
      true,
      false,
    ]);
    const most = exact("9007199254740993");
    expect(await fits("6", amount(most, most, "id"), amount(1, 0.3))).toBe(false);
    expect([await fits("7", amount(most, most, "id")), await fits("8", amount(1, most, "id"))]).toEqual([true, false]);
    for (const text of ["1e-9999", "1e9999"]) expect(await fits("9", amount(exact(text), 1, "far"))).toBe(false);
    await one.commit([appendOf("a", 1, 1, { releases: ["1", "2", "7"] })]);
    expect(await fits("10", amount(0.3, 0.3), amount(most, most, "id"))).toBe(true);
    expect(await one.reserve("a", "11", "next", [amount(0.3, 0.3)])).toEqual({});
  });

  test("two processes that reserve at once never pass a total", async () => {
    await Promise.all([one.commit([appendOf("0", 0, 1)]), other.commit([appendOf("1", 0, 1)])]);
    const tries = Array.from({ length: 20 }, (_, at) =>
      [one, other][at % 2].reserve(`${at % 2}`, `h${at}`, "d", [amount(1, 7)]),
    );
    expect((await Promise.all(tries)).filter(({ refused }) => !refused)).toHaveLength(7);
  });
}
