import { Ban } from "lucide-react";
import type { ReactNode } from "react";
import { post } from "../api.ts";
import { Confirmed } from "../parts/Decide.tsx";

export function Cancel({ run, step }: { run: string; step?: string }): ReactNode {
  return (
    <Confirmed
      label={
        <>
          <Ban aria-hidden /> Cancel {step ? "step" : "run"}
        </>
      }
      title={`Cancel ${step ?? "this run"}?`}
      yes="Yes, cancel"
      no="Keep it"
      danger
      onConfirm={() => post(`runs/${run}/cancel`, { step })}
    >
      <p className="muted">
        {step ? "The steps that need it are canceled too." : "Nothing new is sent."} Calls in flight are asked to stop.
        What has happened is not undone.
      </p>
    </Confirmed>
  );
}
