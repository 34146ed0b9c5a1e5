import { type KeyboardEvent, type ReactNode, useId } from "react";

interface TabsProps<Name extends string> {
  label: string;
  names: readonly NoInfer<Name>[];
  chosen: Name;
  /** How many things on a tab wait for the user. The page never changes tab by itself. */
  counts?: Partial<Record<NoInfer<Name>, number>>;
  onChoose(name: NoInfer<Name>): void;
  children: ReactNode;
}

export function Tabs<Name extends string>({
  label,
  names,
  chosen,
  counts,
  onChoose,
  children,
}: TabsProps<Name>): ReactNode {
  const id = useId();
  function move(event: KeyboardEvent): void {
    const now = names.indexOf(chosen);
    const to = { ArrowRight: now + 1, ArrowLeft: now - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const name = names.at(to % names.length) as Name;
    onChoose(name);
    document.getElementById(`${id}${name}`)?.focus();
  }
  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={move}>
        {names.map((name) => (
          <button
            key={name}
            id={`${id}${name}`}
            type="button"
            role="tab"
            aria-selected={name === chosen}
            aria-controls={name === chosen ? id : undefined}
            tabIndex={name === chosen ? 0 : -1}
            onClick={() => onChoose(name)}
          >
            {name}
            {name !== chosen && Boolean(counts?.[name]) && <span className="count">{counts?.[name]}</span>}
          </button>
        ))}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it. */}
      <div key={chosen} id={id} className="tab-panel" role="tabpanel" aria-labelledby={`${id}${chosen}`} tabIndex={0}>
        {children}
      </div>
    </>
  );
}

export function Switch<Name extends string>({
  label,
  names,
  chosen,
  onChoose,
}: Omit<TabsProps<Name>, "children">): ReactNode {
  return (
    <fieldset className="switch" aria-label={label}>
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
