// A scenario is told from the outside. It runs the ordinary command line in child processes, against servers that
// misbehave, and reads the bank's own file. So nothing in the host knows that a scenario is on.
import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse, stringify } from "yaml";
import type { Entry } from "../../../examples/financial-planner/bank/ledger.ts";
import type { Fault } from "../../../examples/financial-planner/faults.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import type { Run } from "../../journal/run.ts";
import type { Plan } from "../../plan/types.ts";
import { plannerFolder } from "../demo-folder.ts";
import { payments } from "../demo-ledger.ts";

export interface TimelineRow {
  /** One word: `Fault`, `Host`, `Bank`. */
  who: string;
  text: string;
}

export interface ScenarioResult {
  run: Run;
  /** Judged from what happened, never assumed. */
  contained: boolean;
}

export interface Started<T> {
  /** Resolves once a line of its progress matches. Rejects if it ends first. */
  sees(pattern: RegExp): Promise<RegExpExecArray>;
  kill(): Promise<void>;
  /** Its JSON document. */
  result(): Promise<T>;
}

const mainFile = fileURLToPath(new URL("../hostproof.cjs", import.meta.url));

const wentAstray = (what: string): Problem => ({
  code: "SCENARIO_FAILED",
  cause: `The scenario did not get as far as its fault: ${what}`,
  remedy: "See whether `hostproof demo` works here.",
});

export class Stage {
  /** A fresh demo folder. */
  readonly data: string;
  readonly say: (who: string, text: string) => void;

  constructor(data: string, say: Stage["say"]) {
    this.data = data;
    this.say = say;
  }

  /** Starts `hostproof ARGS --json` on this folder, unless ARGS name another. */
  start<T = Run>(args: string[], faults: Fault[] = [], env: Record<string, string> = {}): Started<T> {
    const where = args.includes("--config") || args.includes("--data") ? [] : ["--data", this.data];
    const child = spawn(process.execPath, [mainFile, "--json", ...where, ...args], {
      stdio: ["ignore", "pipe", "pipe"],
      env: { ...process.env, HOSTPROOF_MODEL: undefined, FORCE_COLOR: "0", PLANNER_FAULTS: faults.join(","), ...env },
    });
    return follow<T>(child);
  }

  run<T = Run>(args: string[], faults?: Fault[], env?: Record<string, string>): Promise<T> {
    return this.start<T>(args, faults, env).result();
  }

  /** The arguments that run a changed copy of the `invest` playbook, for $1,000. */
  investing(change: (plan: Plan) => void): string[] {
    const folder = plannerFolder(this.data);
    const plan = parse(readFileSync(join(folder, "playbooks", "invest.yaml"), "utf8")) as Plan;
    change(plan);
    const file = join(folder, "scenario.yaml");
    writeFileSync(file, stringify(plan));
    return ["run", "--plan", file, "--input", "amount=1000"];
  }

  payments(): Entry[] {
    return payments(this.data);
  }
}

function follow<T>(child: ChildProcess): Started<T> {
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text: string) => {
      seen[name] += text;
    });
  }
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = new Promise<void>((resolve) => {
    for (const event of ["close", "error"]) child.once(event, resolve);
  }).then(() => void process.off("exit", kill));
  const astray = (): ProblemError => new ProblemError(wentAstray(seen.stderr.trim().split("\n").slice(-3).join(" ")));
  return {
    sees: (pattern) =>
      new Promise((resolve, reject) => {
        const look = (): void => {
          const match = pattern.exec(seen.stderr);
          if (match) resolve(match);
        };
        look();
        child.stderr?.on("data", look);
        void closed.then(() => reject(astray()));
      }),
    kill() {
      kill();
      return closed;
    },
    async result() {
      await closed;
      if (child.exitCode === 2 || seen.stdout === "") throw astray();
      return JSON.parse(seen.stdout) as T;
    },
  };
}
