// What stands in for content that is not there: loading, empty or failed.
import { CircleAlert, LoaderCircle, type LucideIcon, SearchX, WifiOff } from "lucide-react";
import { Component, type ReactNode } from "react";
import type { Problem } from "../../../src/common/problem.ts";
import { type ApiError, overdue } from "../api.ts";
import type { Resource } from "../hooks.ts";
import { useSignal } from "../signal.ts";
import { visible } from "../text.ts";

interface ProblemsProps {
  problems: Problem[] | undefined;
  /** They are news, so a screen reader reads them out. */
  alert?: boolean;
  tone?: "bad" | "wait";
}

export function Problems({ problems, alert, tone = "bad" }: ProblemsProps): ReactNode {
  if (!problems?.length) return null;
  const distinct = new Map(problems.map((problem) => [JSON.stringify(problem), problem]));
  return (
    <div className="problems" role={alert ? "alert" : undefined}>
      {[...distinct].map(([key, { code, cause, remedy, line }]) => (
        <div key={key} className={`problem tone-${tone}`}>
          <CircleAlert aria-hidden />
          <div>
            <p>
              {line !== undefined && `Line ${line}: `}
              {visible(cause)}
            </p>
            <p className="muted">
              {visible(remedy)} <code>{code}</code>
            </p>
          </div>
        </div>
      ))}
    </div>
  );
}

interface EmptyProps {
  title: string;
  Icon?: LucideIcon;
  level?: "h1" | "h2";
  children?: ReactNode;
}

export function Empty({ title, Icon = SearchX, level: Heading = "h2", children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon aria-hidden />
      </span>
      <Heading>{title}</Heading>
      <p className="muted">{children}</p>
    </div>
  );
}

export function Loading({ children = "Loading" }: { children?: ReactNode }): ReactNode {
  return (
    <p className="loading" role="status">
      <LoaderCircle className="spin" aria-hidden /> {children}
    </p>
  );
}

export function Loaded<T>({ resource, children }: { resource: Resource<T>; children(data: T): ReactNode }): ReactNode {
  if (resource.data) return children(resource.data);
  return resource.error ? <Problems problems={resource.error.problems} alert /> : <Loading />;
}

/** Says that what is on the page may be out of date. It floats, and so moves nothing. */
export function Connection({ error }: { error?: ApiError }): ReactNode {
  const isSlow = useSignal(overdue) > 0;
  if (!error && !isSlow) return null;
  return (
    <p className="offline tone-wait" role="status">
      <WifiOff aria-hidden />{" "}
      {error ? `${error.message} Trying again.` : "The server has not answered yet. Still waiting."}
    </p>
  );
}

/** A page that cannot be drawn leaves the rest of the console working. */
export class Boundary extends Component<{ children: ReactNode }, { failed?: boolean }> {
  override state: { failed?: boolean } = {};

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    if (!this.state.failed) return this.props.children;
    return (
      <Empty level="h1" title="This page could not be drawn" Icon={CircleAlert}>
        No run was affected. Reload to try again.
      </Empty>
    );
  }
}
