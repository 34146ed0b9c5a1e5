// How each state looks. Each has an icon and a word, so that none is told by colour alone.
import {
  Ban,
  Circle,
  CircleCheck,
  CircleDashed,
  CircleQuestionMark,
  CircleX,
  Clock,
  CornerDownRight,
  FileCheck,
  Hand,
  LoaderCircle,
  type LucideIcon,
  RotateCw,
  ShieldX,
  SkipForward,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "idle" | "busy" | "good" | "bad" | "wait" | "doubt" | "off";

const looks = new Map<string, [Tone, LucideIcon]>(
  Object.entries({
    created: ["idle", CircleDashed],
    awaiting_dependency: ["idle", CircleDashed],
    pending: ["idle", Clock],
    "not-exercised": ["idle", CircleDashed],
    ready: ["busy", Circle],
    dispatching: ["busy", LoaderCircle],
    in_progress: ["busy", LoaderCircle],
    running: ["busy", LoaderCircle],
    retry_scheduled: ["wait", RotateCw],
    fallback_selected: ["wait", RotateCw],
    waiting: ["wait", Hand],
    possible: ["wait", CircleQuestionMark],
    inconclusive: ["doubt", CircleQuestionMark],
    unknown: ["doubt", CircleQuestionMark],
    completed: ["good", CircleCheck],
    holds: ["good", CircleCheck],
    valid: ["good", CircleCheck],
    failed: ["bad", CircleX],
    error: ["bad", CircleX],
    violated: ["bad", CircleX],
    unreachable: ["bad", CircleX],
    declined: ["bad", ShieldX],
    quarantined: ["wait", ShieldX],
    canceled: ["off", Ban],
    canceling: ["off", LoaderCircle],
    skipped: ["off", SkipForward],
    disabled: ["off", Ban],
    "planned only": ["idle", FileCheck],
    "partly done": ["wait", TriangleAlert],
    "not allowed": ["bad", ShieldX],
    sleeping: ["idle", Clock],
    "waiting for an event": ["idle", Clock],
    "waiting for another run": ["idle", Clock],
    "taken over": ["good", CornerDownRight],
    approved: ["good", CircleCheck],
    refused: ["bad", CircleX],
    "given up": ["doubt", CircleQuestionMark],
    expired: ["off", Clock],
    withdrawn: ["off", Ban],
  }),
);

/** The paper's lifecycle states, where a user would say it differently. */
const plainWords = new Map([
  ["CREATED", "not started"],
  ["AWAITING_DEPENDENCY", "not started"],
  ["DISPATCHING", "in progress"],
  ["FAILED", "attempt failed"],
  ["RETRY_SCHEDULED", "will retry"],
  ["FALLBACK_SELECTED", "falling back"],
  ["ERROR", "failed"],
]);

export function lookOf(state = ""): { tone: Tone; Icon: LucideIcon; word: string } {
  const [tone, Icon] = looks.get(state.toLowerCase()) ?? ["idle", Circle];
  return { tone, Icon, word: plainWords.get(state) ?? state.toLowerCase().replace(/[_-]/g, " ") };
}

export function StateIcon({ state }: { state?: string }): ReactNode {
  const { tone, Icon } = lookOf(state);
  return <Icon className={`state-icon tone-${tone}${Icon === LoaderCircle ? " spin" : ""}`} aria-hidden />;
}

export function Pill({ state, children }: { state: string; children?: ReactNode }): ReactNode {
  const { tone, word } = lookOf(state);
  return (
    <span className={`pill tone-${tone}`}>
      <StateIcon state={state} />
      {children ?? word}
    </span>
  );
}

export function Counts({ counts }: { counts: readonly [state: string, count: number][] }): ReactNode {
  return (
    <span className="counts">
      {counts.map(([state, count]) => (
        <span key={state} className={`tone-${lookOf(state).tone}`}>
          <StateIcon state={state} />
          {count.toLocaleString("en")}
          <span className="unseen"> {lookOf(state).word}, </span>
        </span>
      ))}
    </span>
  );
}
