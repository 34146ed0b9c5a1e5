import { ProblemError } from "./problem.ts";

const enginePackages = "pg @temporalio/client @temporalio/worker @temporalio/workflow @temporalio/activity";

/** Loads code that needs the packages of the Temporal engine, which the default install does not fetch. */
export async function withEnginePackages<T>(load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const missing = code.endsWith("MODULE_NOT_FOUND") && /'(pg|@temporalio\/[\w-]+)'/.exec(message)?.[1];
    if (!missing) throw error;
    throw new ProblemError({
      code: "PACKAGE_MISSING",
      cause: `The config's engine needs the package ${missing}, which is not installed.`,
      remedy: `Run "npm install ${enginePackages}" where hostproof is installed (with -g if it is global).`,
    });
  }
}
