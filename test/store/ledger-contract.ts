// What the ledger of effects must do in every store.
import { expect, test } from "vitest";
import type { StoredRow } from "../../src/store/ledger.ts";
import type { Append, Store } from "../../src/store/store.ts";

const rowOf = (run: string, state: StoredRow["state"], key = "c1"): StoredRow => ({
  key,
  run,
  task: 0,
  state,
  call: "c1",
  user: "a\0nn",
  step: "pay",
  at: 5,
});

export function ledgerContract(
  stores: () => [one: Store, other: Store, silence: () => Promise<unknown>],
  appendOf: (run: string, seq: number, count: number, more?: Partial<Append>) => Append,
): void {
  const kinship = { user: "ann", request: "r" };
  const filed = (run: string, state: StoredRow["state"], more: Partial<Append> = {}, closes?: string[]): Append =>
    appendOf(run, 0, 2, { ledger: { request: "r", rows: [rowOf(run, state)], closes }, ...more });

  test("a run's rows, and the run that follows it, are stored only with its commit", async () => {
    const [one, other] = stores();
    await one.commit([filed("a", "sent")]);
    const ending = (next: string) =>
      appendOf("a", 2, 1, { ledger: { rows: [rowOf("a", "none")] }, next: appendOf(next, 0, 1, { leave: true }) });
    await other.commit([ending("lost")]);
    expect((await one.ledger.read({ run: "a", keys: ["c1"] })).rows).toMatchObject([
      { row: rowOf("a", "sent"), kinship },
    ]);
    for (const _ of [1, 2]) expect((await one.commit([ending("next")])).refused).toEqual([]);
    expect((await one.ledger.read({ run: "a", keys: ["c1"] })).rows).toEqual([]);
    expect(await one.rows(["lost", "next"])).toMatchObject([{ run: "next", owned: false, length: 1 }]);
  });

  test("a completed run supersedes a failed one, and concerns only the runs that had begun", async () => {
    const [one] = stores();
    await one.commit([filed("a", "done", { status: "failed", leave: true })]);
    await one.commit([filed("b", "done", { status: "completed", leave: true }, ["c1"])]);
    await one.commit([filed("c", "done")]);
    const runsFor = async (lookup) =>
      (await one.ledger.read({ keys: ["c1"], ...lookup })).rows.map(({ row }) => row.run).sort();
    expect([await runsFor({ run: "c" }), await runsFor({ run: "c", whole: true })]).toEqual([
      ["a", "c"],
      ["a", "b", "c"],
    ]);
    expect(await runsFor({ run: "c", firstRun: "a" })).toEqual(["a", "b", "c"]);
    expect((await one.ledger.read({ run: "c", keys: ["c1"] })).rows).toContainEqual(
      expect.objectContaining({ standing: expect.objectContaining({ state: "failed", superseded: true }) }),
    );
    expect(await one.ledger.glance(["c1", "c2"])).toEqual(["c1"]);
    expect([await one.ledger.completedLater("a"), await one.ledger.completedLater("b")]).toEqual(["b", undefined]);
  });

  test("a run is contested while a related one waits, if that went on after it began, and after a restore", async () => {
    const [one] = stores();
    const contested = (run: string, request = "r") => one.ledger.contested([run], { user: "ann", request });
    await one.commit([filed("a", "done")]);
    expect(await contested("new")).toBe(false);
    await one.commit([appendOf("a", 2, 1, { status: "waiting" })]);
    expect([await contested("new"), await contested("new", "other")]).toEqual([true, false]);
    await one.commit([filed("b", "done")]);
    await one.commit([appendOf("a", 3, 1, { status: "completed", leave: true })]);
    expect([await contested("b"), await contested("new")]).toEqual([true, false]);
    await one.ledger.markRestored();
    expect([await contested("new"), await one.ledger.isRestored()]).toEqual([true, true]);
    await one.ledger.confirmRestored();
    expect(await contested("new")).toBe(false);
  });

  test("a glance shows what a run had in flight, from the moment that it is taken over", async () => {
    const [one] = stores();
    await one.commit([filed("a", "sent")]);
    expect(await one.ledger.glance(["c1"])).toEqual([]);
    await one.leave("a");
    await one.claim("a");
    expect(await one.ledger.glance(["c1"])).toEqual(["c1"]);
    const [{ standing }] = (await one.ledger.read({ run: "a", keys: ["c1"] })).rows;
    expect([standing.state, standing.resumedAt > 0]).toEqual(["working", true]);
  });

  test("a run is contested while one with no plan waits, since that may turn out to be the same request", async () => {
    const [one] = stores();
    await one.commit([appendOf("a", 0, 2, { status: "waiting" })]);
    expect(await one.ledger.contested(["new"], kinship)).toBe(true);
    await one.commit([appendOf("a", 2, 1, { status: "waiting", ledger: { request: "other" } })]);
    expect(await one.ledger.contested(["new"], kinship)).toBe(false);
  });

  test.each([
    ["running", "another request", { request: "other" }, []],
    ["running", "the same request", { request: "r" }, ["b"]],
    ["running", "no plan yet", undefined, ["b"]],
    ["canceled", "the same request", { request: "r" }, ["b"]],
    ["failed", "no plan", undefined, []],
  ])("beside a %s run with %s, spent rows are kept only if it could need them", async (status, _, ledger, kept) => {
    const [one] = stores();
    await one.commit([appendOf("a", 0, 2, { status, ledger })]);
    const spent = { request: "r", rows: [rowOf("b", "done")], closes: ["c1"], spent: true };
    await one.commit([appendOf("b", 0, 2, { status: "completed", leave: true, ledger: spent })]);
    expect(await one.ledger.runsOfKey("c1")).toEqual(kept);
  });

  test.each([
    ["had no plan", undefined, "canceled"],
    ["was unfinished", { request: "r" }, "completed"],
  ])("after a restore, a run follows one that %s in the backup, however that ends here", async (_, ledger, status) => {
    const [one] = stores();
    await one.commit([appendOf("a", 0, 2, { status: "waiting", leave: true, ledger })]);
    await one.ledger.markRestored();
    await one.claim("a");
    await one.commit([appendOf("a", 2, 1, { status, leave: true }), filed("b", "done")]);
    expect((await one.ledger.read({ run: "b", keys: [] })).followsRestored).toBe(true);
  });

  test("after a restore, a run follows a related one of the backup until that request has completed", async () => {
    const [one] = stores();
    const follows = async (run: string) => (await one.ledger.read({ run, keys: [] })).followsRestored;
    await one.commit([filed("a", "done", { status: "failed", leave: true })]);
    await one.ledger.markRestored();
    await one.commit([filed("b", "done"), appendOf("other", 0, 2, { ledger: { request: "s" } })]);
    expect([await follows("b"), await follows("other")]).toEqual([true, false]);
    await one.commit([appendOf("b", 2, 1, { status: "completed", leave: true })]);
    await one.commit([filed("c", "done")]);
    expect(await follows("c")).toBe(false);
  });

  test("of many claims of one key at once, one is made; and taking a claim over fences off its owner", async () => {
    const [one, other, silence] = stores();
    await Promise.all([one.commit([appendOf("a", 0, 2)]), other.commit([appendOf("b", 0, 2)])]);
    const claim = (store: Store, run: string, task: number) =>
      store.ledger.change({ run, keys: ["o1"] }, ({ rows }) => ({
        rows: rows.length === 0 ? [{ ...rowOf(run, "claimed", "o1"), task }] : [],
        fences: [],
      }));
    const changes = await Promise.all([0, 1, 2, 3].flatMap((task) => [claim(one, "a", task), claim(other, "b", task)]));
    expect([changes.flatMap((change) => change?.rows).length, await claim(other, "a", 9)]).toEqual([1, undefined]);

    await one.commit([appendOf("a", 2, 1, { ledger: { rows: [rowOf("a", "claimed", "o2")] } })]);
    await silence();
    await other.ledger.change({ run: "b", keys: ["o2"] }, () => ({ rows: [rowOf("a", "none", "o2")], fences: ["a"] }));
    expect([(await one.commit([appendOf("a", 3, 1)])).refused, await one.ledger.runsOfKey("o2")]).toEqual([["a"], []]);
  });
}
