// The two guards before anything that cannot be taken back.
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { useAction } from "../hooks.ts";
import { Problems } from "./States.tsx";

/** A click that comes sooner than this after a button appeared was aimed at something else. */
const armingMs = 500;

interface DecideProps {
  className?: string;
  busy?: boolean;
  "aria-describedby"?: string;
  onDecide(): void;
  children: ReactNode;
}

export function Decide({ className = "", busy, onDecide, ...rest }: DecideProps): ReactNode {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), armingMs);
    return () => clearTimeout(timer);
  }, []);
  return (
    <button
      {...rest}
      type="button"
      className={`button ${className}${armed ? "" : " arming"}`}
      aria-disabled={busy || !armed}
      onClick={(event) => armed && !busy && event.detail < 2 && onDecide()}
    />
  );
}

interface ConfirmProps {
  title: string;
  /** The words on the button that does it, and on the one that does not. With no `yes`, it only tells. */
  yes?: string;
  no?: string;
  danger?: boolean;
  /** The dialog stays, and says why, if this rejects. */
  onConfirm?(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

/** A dialog, which is open for as long as it is drawn. */
export function Confirm({ title, yes, no = "Back", danger, onConfirm, onClose, children }: ConfirmProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { busy, error, perform } = useAction();
  const close = (): void => dialog.current?.close();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} className="card" aria-labelledby={heading} onClose={onClose}>
      <div className="stack">
        <h2 id={heading}>{title}</h2>
        {children}
        <Problems problems={error?.problems} alert />
        <div className="actions end">
          <button type="button" className="button" onClick={close}>
            {no}
          </button>
          {onConfirm && (
            <Decide
              className={danger ? "danger tone-bad" : "primary"}
              busy={busy}
              onDecide={() => perform(() => onConfirm().then(close))}
            >
              {yes}
            </Decide>
          )}
        </div>
      </div>
    </dialog>
  );
}

/** A button that asks first. */
export function Confirmed({ label, ...dialog }: Omit<ConfirmProps, "onClose"> & { label: ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className="button" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Confirm {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
