import type { ReactNode } from "react";

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section>
      <h3 className="eyebrow">{title}</h3>
      {children}
    </section>
  );
}

/** For what most readers can do without. */
export function Folded({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <details className="folded">
      <summary>{title}</summary>
      {children}
    </details>
  );
}
