// What a user's compiler makes of the built package's types.
import { mkdirSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";

const root = fileURLToPath(new URL("../../", import.meta.url));

const program = `import { createHost, type HostFunction, type HostOptions } from "hostproof";
import { createTestHost } from "hostproof/testing";
import { z } from "zod";

const payment = z.object({ to: z.string(), amount: z.number().default(1) });
const apart = { inputSchema: payment, run: ({ amount }) => amount.toFixed() } satisfies HostFunction<typeof payment>;
const untyped: HostOptions = { functions: { "a/b": { inputSchema: { type: "object" }, run: ({ any }) => any } } };

await createHost(untyped);
await createHost({
  functions: {
    "bank/apart": apart,
    "bank/plain": { run: ({ any }) => any },
    "bank/json": { inputSchema: { type: "object" }, run: ({ any }) => any },
    "bank/pay": {
      inputSchema: payment,
      run(args, { idempotencyKey }) {
        // @ts-expect-error: it has no such field.
        args.from;
        return args.to.toUpperCase() + args.amount.toFixed() + idempotencyKey.length;
      },
    },
  },
});
await createTestHost({
  // @ts-expect-error: it is a number.
  functions: { "bank/pay": { inputSchema: payment, run: ({ amount }) => amount.trim() } },
  fakes: { "bank/pay": ({ to }, { sleep }) => sleep("1s").then(() => to) },
});
`;

test("a function's arguments have the type of its schema", async () => {
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };
  const { dir, shell } = project({ "program.mts": program, "tsconfig.json": { compilerOptions } });
  mkdirSync(`${dir}/node_modules`);
  symlinkSync(root, `${dir}/node_modules/hostproof`, "junction");
  symlinkSync(`${root}node_modules/zod`, `${dir}/node_modules/zod`, "junction");
  expect(await shell('"$TSC"', { env: { TSC: `${root}node_modules/.bin/tsc` } })).toMatchObject({
    stdout: "",
    code: 0,
  });
});
