import { pathToFileURL } from "node:url";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { Guard } from "../core/types.ts";
import { missingFile, shownPath, statOf } from "./files.ts";

async function importGuard(file: string): Promise<Guard> {
  const refuse = (fault: string): ProblemError =>
    new ProblemError({
      code: "CONFIG_GUARD",
      cause: `The guard ${shownPath(file)} ${fault}.`,
      remedy: "Make it a module whose default export is a function.",
    });
  const module = await import(pathToFileURL(file).href).catch((error: unknown) => {
    throw refuse(`cannot be loaded (${messageOf(error)})`);
  });
  if (typeof module.default !== "function") throw refuse("exports no function");
  return module.default;
}

/** The user's code runs only once there is a request to judge, never for `runs` or `verify`. */
export function lazyGuard(file: string): Guard {
  if (!statOf(file)?.isFile()) throw missingFile(file, "guard");
  return async (asked) => (await importGuard(file))(asked);
}
