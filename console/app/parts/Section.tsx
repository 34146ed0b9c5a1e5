import type { ReactNode } from "react";

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section>
      <h3 className="eyebrow">{title}</h3>
      {children}
    </section>
  );
}
