import { spawn } from "node:child_process";

const openers: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/** Only for a person at a desktop. The address has been printed, so a failure needs no word. */
export function openBrowser(url: string): void {
  const { DISPLAY, WAYLAND_DISPLAY, BROWSER, CI } = process.env;
  const [command, ...args] = openers[process.platform] ?? (DISPLAY || WAYLAND_DISPLAY ? ["xdg-open"] : []);
  if (!command || !process.stdout.isTTY || CI || BROWSER === "none") return;
  spawn(command, [...args, url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
