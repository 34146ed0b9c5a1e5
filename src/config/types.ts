import type { Secrets } from "../common/secrets.ts";
import type { Guard } from "../core/types.ts";
import type { RunLimits } from "../limits/run.ts";
import type { EngineSettings } from "../orchestrator/runner.ts";
import type { ModelSetting } from "../plan/request.ts";
import type { Locate, Playbook, Rule } from "../plan/types.ts";
import type { Entity, Override } from "../registry/types.ts";
import type { OidcSettings, User } from "./auth.ts";
import type { Recipient } from "./notify.ts";
import type { Trigger } from "./triggers.ts";

/** A config that has been read and checked, with defaults filled in, variables expanded and paths made absolute. */
export interface Settings {
  name: string;
  /** The config, if one was read. */
  file?: string;
  /** The files and folders that it was read from. */
  sources: string[];
  /** The config's folder. */
  root: string;
  dataDir: string;
  lockFile: string;
  model?: ModelSetting;
  guard?: Guard;
  /** Absent: runs are driven in this process, and kept in `dataDir`. */
  engine?: EngineSettings;
  entities: Entity[];
  /** In the order written. */
  overrides: [pattern: string, override: Override][];
  playbooks: Playbook[];
  /** A server adds those whom its provider vouches for, anew at each of their requests. */
  users: Record<string, User>;
  oidc?: OidcSettings;
  policy: Rule[];
  /** Patterns of the capabilities that are offered to outside agents. */
  gateway: string[];
  triggers: Trigger[];
  notify: Recipient[];
  /** How long an ended run is kept. Absent: for ever. */
  retentionMs?: number;
  limits: RunLimits;
  secrets: Secrets;
  /** Finds a line of the config. */
  locate: Locate;
}
