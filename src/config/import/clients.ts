import { homedir } from "node:os";
import { basename, dirname, extname, join } from "node:path";

/** Where other clients keep a project's MCP servers. */
export const projectConfigs = [
  ".mcp.json",
  "mcp.json",
  ".vscode/mcp.json",
  ".cursor/mcp.json",
  ".roo/mcp.json",
  ".codex/config.toml",
  ".gemini/settings.json",
  ".zed/settings.json",
  "gemini-extension.json",
  "opencode.json",
  "opencode.jsonc",
  "claude_desktop_config.json",
  "cline_mcp_settings.json",
  "mcp_config.json",
];

export const userConfigFolder = (): string => process.env.XDG_CONFIG_HOME || join(homedir(), ".config");

/** Where desktop applications keep their settings. */
export function applicationsFolder(): string {
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  if (process.platform === "win32") return process.env.APPDATA || join(homedir(), "AppData", "Roaming");
  return userConfigFolder();
}

/** Where other clients keep the servers that the user has in every project. */
export function userConfigs(): { client: string; file: string }[] {
  const [home, applications] = [homedir(), applicationsFolder()];
  const extensions = join(applications, "Code/User/globalStorage");
  return [
    { client: "Claude Desktop", file: join(applications, "Claude/claude_desktop_config.json") },
    { client: "Claude Code", file: join(home, ".claude.json") },
    { client: "Cursor", file: join(home, ".cursor/mcp.json") },
    { client: "VS Code", file: join(applications, "Code/User/mcp.json") },
    { client: "Cline", file: join(extensions, "saoudrizwan.claude-dev/settings/cline_mcp_settings.json") },
    { client: "Windsurf", file: join(home, ".codeium/windsurf/mcp_config.json") },
    { client: "Codex", file: join(process.env.CODEX_HOME || join(home, ".codex"), "config.toml") },
    { client: "Gemini CLI", file: join(home, ".gemini/settings.json") },
    { client: "OpenCode", file: join(userConfigFolder(), "opencode/opencode.json") },
    { client: "Zed", file: join(userConfigFolder(), "zed/settings.json") },
  ];
}

const settingsFolders = [".vscode", ".cursor", ".roo", ".codex", ".gemini", ".zed", ".claude", ".claude-plugin"];

const copyMark = ".before-hostproof";

/** Where `init --gateway` keeps a client's config as it was. Beside it, so that its relative paths mean the same. */
export const copyBeforeGateway = (file: string): string =>
  join(dirname(file), basename(file, extname(file)) + copyMark + extname(file));

/** The project that a file speaks of. A user-level file speaks of whichever is open, which here is ours. */
export function workspaceOf(file: string, root: string): string {
  if (userConfigs().some((known) => known.file === file.replace(copyMark, ""))) return root;
  const folder = dirname(file);
  return settingsFolders.includes(basename(folder)) ? dirname(folder) : folder;
}
