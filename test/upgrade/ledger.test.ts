import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/index.ts";
import { fixtureFile, upgradedSite, versions } from "./unfinished.ts";

test.each(versions)("the writes of the runs that version %i left are repeats", async (version) => {
  const site = await upgradedSite(version);
  cpSync(fixtureFile(version, "journal.db"), join(site.dir, ".hostproof", "journal.db"));
  const host = await createHost({ config: join(site.dir, "hostproof.yaml") });
  onTestFinished(() => host.close());
  for (const name of ["plain", "keyed", "doubt", "each"]) {
    const { run, plan, inputs } = await host.show(site.made.sqlite.runs[name]);
    const { waiting } = await host.run({ plan, inputs });
    expect(waiting, name).toContainEqual(
      expect.objectContaining({ basis: "repeat", earlier: expect.objectContaining({ run }) }),
    );
  }
  expect(site.heard.filter(({ tool }) => tool !== "look")).toEqual([]);
});
