import {
  BookOpen,
  Boxes,
  Inbox as InboxIcon,
  ListChecks,
  LogOut,
  MessageSquare,
  ScrollText,
  SunMoon,
  Zap,
} from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { Identity, InboxItem, RunSummary, UndeliveredNotice } from "../../src/server/api-types.ts";
import { lookOf, StateIcon } from "../graph/look.tsx";
import { useResource } from "./hooks.ts";
import icon from "./icon.svg";
import { useStill } from "./kept.ts";
import { Boundary, Connection, Empty, Problems } from "./parts/States.tsx";
import { useRoute, useScrollOf } from "./route.ts";
import { standingOf } from "./run/graph.ts";
import { RunPage } from "./run/RunPage.tsx";
import { session } from "./session.ts";
import { signOut } from "./sign-in.ts";
import { useSignal } from "./signal.ts";
import { visible } from "./text.ts";
import { Answers } from "./views/Answers.tsx";
import { Ask } from "./views/Ask.tsx";
import { Conversation } from "./views/Conversation.tsx";
import { Inbox } from "./views/Inbox.tsx";
import { Plans } from "./views/Plans.tsx";
import { Registry } from "./views/Registry.tsx";
import { Runs } from "./views/Runs.tsx";
import { Timeline } from "./views/Timeline.tsx";
import { Triggers } from "./views/Triggers.tsx";

const places = [
  { path: "", name: "Ask", Icon: MessageSquare },
  { path: "runs", name: "Runs", Icon: ListChecks },
  { path: "inbox", name: "Inbox", Icon: InboxIcon },
  { path: "answers", name: "Answers", Icon: ScrollText },
  { path: "plans", name: "Plans", Icon: BookOpen },
  { path: "triggers", name: "Triggers", Icon: Zap },
  { path: "registry", name: "Registry", Icon: Boxes },
];

const themeKey = "hostproof.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(themeKey) ?? "system";

/** Switching back to what the system has follows the system again. */
function switchTheme(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "system" : other;
  localStorage.setItem(themeKey, root.dataset.theme);
}

function Recent({ current }: { current: string | undefined }): ReactNode {
  const runs = useResource<{ runs: RunSummary[] }>("runs?view=summary&limit=10", 2000).data?.runs ?? [];
  const [shown, still] = useStill(runs, ({ run }) => run);
  return (
    <nav className="recent" aria-label="Recent runs" {...still}>
      {shown.length > 0 && <p className="eyebrow">Recent</p>}
      {shown.map((one) => {
        const state = one.unknown ? "unknown" : standingOf(one);
        return (
          <a key={one.run} href={`#/runs/${one.run}`} aria-current={one.run === current ? "page" : undefined}>
            <StateIcon state={state} />
            <span className="clip">{visible(one.title)}</span>
            <span className="unseen">, {lookOf(state).word}</span>
          </a>
        );
      })}
    </nav>
  );
}

/** A sign-in that failed while this tab was signed in already. */
function SignInNotice({ me }: { me: Identity }): ReactNode {
  const { token, notice } = useSignal(session);
  if (!notice) return null;
  return (
    <div className="card padded stack toast">
      <Problems problems={[notice]} tone="wait" alert />
      <button type="button" className="button" onClick={() => session.set({ token })}>
        Go on as {me.user}
      </button>
    </div>
  );
}

export function Shell({ me }: { me: Identity }): ReactNode {
  const [place = "", id] = useRoute().parts;
  const inbox = useResource<{ waiting: InboxItem[] }>("inbox", 2000);
  const due = inbox.data?.waiting.filter(({ answerable }) => answerable).length ?? 0;
  const notices = useResource<{ notices: UndeliveredNotice[] }>("notices", 10_000).data?.notices ?? [];
  const undelivered = notices.filter(({ problem }) => problem);
  const main = useRef<HTMLElement>(null);
  const page = ["runs", "ask", "sessions"].includes(place) ? `${place}/${id}` : place;
  useScrollOf(page);
  useEffect(() => {
    // As after a page load, the keyboard goes on from the new page. The first page puts it in its own field.
    if (page !== "" && !main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [page]);

  function view(): ReactNode {
    if (place === "") return <Ask me={me} />;
    if (place === "sessions" && id) return <Timeline id={id} me={me} />;
    if (place === "ask" && id) return <Conversation id={id} me={me} />;
    if (place === "answers") return <Answers />;
    if (place === "triggers") return <Triggers me={me} undelivered={undelivered} />;
    if (place === "runs") return id ? <RunPage id={id} me={me} /> : <Runs />;
    if (place === "inbox") return <Inbox inbox={inbox} me={me} />;
    if (place === "plans") return <Plans chosen={id} />;
    if (place === "registry") return <Registry me={me} />;
    return (
      <Empty level="h1" title="There is no such page">
        <a href="#/">Go to the start</a>
      </Empty>
    );
  }

  return (
    <div className="shell">
      <header className="side">
        <button type="button" className="button skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a className="brand" href="#/">
          <img src={icon} alt="" />
          <span>
            <strong>hostproof</strong>
            <small>{me.host}</small>
          </span>
        </a>
        <nav className="places" aria-label="Main">
          {places.map(({ path, name, Icon }) => (
            <a key={path} href={`#/${path}`} aria-current={(path || "ask") === (place || "ask") ? "page" : undefined}>
              <Icon aria-hidden />
              {name}
              {path === "inbox" && due > 0 && <span className="count">{due}</span>}
              {path === "triggers" && undelivered.length > 0 && (
                <span className="count tone-bad" title="Notices that could not be delivered">
                  {undelivered.length}
                </span>
              )}
            </a>
          ))}
        </nav>
        <Recent current={id} />
        <div className="account">
          <span className="avatar" aria-hidden>
            {[...me.user][0]}
          </span>
          <span className="clip" title={me.scopes ? `Scopes: ${me.scopes.join(", ") || "none"}` : "Every scope"}>
            {me.user}
          </span>
          <button
            type="button"
            className="icon-button"
            aria-label="Switch between light and dark"
            onClick={switchTheme}
          >
            <SunMoon aria-hidden />
          </button>
          <button
            type="button"
            className="icon-button"
            aria-label="Sign out"
            onClick={() => void signOut(me.signedIn === true)}
          >
            <LogOut aria-hidden />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Boundary key={page}>{view()}</Boundary>
        <Connection error={inbox.data && inbox.error} />
        <SignInNotice me={me} />
      </main>
    </div>
  );
}
