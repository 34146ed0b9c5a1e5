import { BookOpen, Boxes, Inbox as InboxIcon, ListChecks, LogOut, MessageSquare, SunMoon, WifiOff } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { Identity, InboxItem, RunSummary } from "../../src/server/api-types.ts";
import { lookOf, StateIcon } from "../graph/look.tsx";
import { token } from "./api.ts";
import { useHash, useResource } from "./hooks.ts";
import icon from "./icon.svg";
import { Boundary, Empty } from "./parts/States.tsx";
import { RunPage } from "./run/RunPage.tsx";
import { visible } from "./text.ts";
import { Ask } from "./views/Ask.tsx";
import { Inbox } from "./views/Inbox.tsx";
import { Plans } from "./views/Plans.tsx";
import { Registry } from "./views/Registry.tsx";
import { Runs } from "./views/Runs.tsx";

const places = [
  { path: "", name: "Ask", Icon: MessageSquare },
  { path: "runs", name: "Runs", Icon: ListChecks },
  { path: "inbox", name: "Inbox", Icon: InboxIcon },
  { path: "plans", name: "Plans", Icon: BookOpen },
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

export function Shell({ me }: { me: Identity }): ReactNode {
  const [, place = "", id] = useHash().split("/");
  const inbox = useResource<{ waiting: InboxItem[] }>("inbox", 2000);
  const recent = useResource<{ runs: RunSummary[] }>("runs?view=summary&limit=10", 2000).data?.runs ?? [];
  const due = inbox.data?.waiting.filter(({ answerable }) => answerable).length ?? 0;
  const main = useRef<HTMLElement>(null);
  const page = place === "runs" ? `runs/${id}` : place;
  useEffect(() => {
    // As after a page load, the keyboard goes on from the new page. The first page puts it in its own field.
    if (page !== "") main.current?.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  }, [page]);

  function view(): ReactNode {
    if (place === "") return <Ask me={me} />;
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
            <a key={path} href={`#/${path}`} aria-current={path === place ? "page" : undefined}>
              <Icon aria-hidden />
              {name}
              {path === "inbox" && due > 0 && <span className="count">{due}</span>}
            </a>
          ))}
        </nav>
        <nav className="recent" aria-label="Recent runs">
          {recent.length > 0 && <p className="eyebrow">Recent</p>}
          {recent.map(({ run, title, status }) => (
            <a key={run} href={`#/runs/${run}`} aria-current={run === id ? "page" : undefined}>
              <StateIcon state={status} />
              <span className="clip">{visible(title)}</span>
              <span className="unseen">, {lookOf(status).word}</span>
            </a>
          ))}
        </nav>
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
          <button type="button" className="icon-button" aria-label="Sign out" onClick={token.drop}>
            <LogOut aria-hidden />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Boundary key={page}>{view()}</Boundary>
        {inbox.error && inbox.data && (
          <p className="offline tone-wait" role="status">
            <WifiOff aria-hidden /> {inbox.error.message} Trying again.
          </p>
        )}
      </main>
    </div>
  );
}
