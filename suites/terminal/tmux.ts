import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { quote } from "../../src/cli/next-command.ts";
import { mainFile, type Project, until } from "../../test/support/cli.ts";

export interface Terminal {
  /** All that is on screen or has scrolled off it. */
  text(options?: { colors?: boolean }): string;
  sees(pattern: RegExp): Promise<string>;
  press(...keys: string[]): void;
}

/** Runs a command in a real terminal, and then prints `exit CODE` there. */
export function terminal({ dir }: Project, args: string[], { columns = 100, rows = 40, env = "" } = {}): Terminal {
  const server = `hostproof-test-${randomUUID()}`;
  const tmux = (...words: string[]): string =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-L", server, ...words], { encoding: "utf8" });
  const command = [process.execPath, mainFile, ...args].map(quote).join(" ");
  const line = `trap : INT; unset NO_COLOR FORCE_COLOR HOSTPROOF_MODEL; ${env} ${command}; echo "exit $?"; read _`;
  tmux("new-session", "-d", "-c", dir, "-x", `${columns}`, "-y", `${rows}`, "sh", "-c", line);
  onTestFinished(() => void tmux("kill-server"));
  const text: Terminal["text"] = ({ colors } = {}) => tmux("capture-pane", "-p", "-S", "-", ...(colors ? ["-e"] : []));
  const showing = (pattern: RegExp): string | undefined => [text()].find((screen) => pattern.test(screen));
  return {
    text,
    sees: (pattern) =>
      until(
        () => showing(pattern),
        () => `${pattern} in:\n${text()}`,
      ),
    press: (...keys) => void tmux("send-keys", ...keys),
  };
}
