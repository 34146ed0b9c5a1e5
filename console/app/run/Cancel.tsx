import { Ban } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Run } from "../../../src/journal/run.ts";
import { allSteps } from "../../../src/plan/blocks.ts";
import { post } from "../api.ts";
import { Confirmed } from "../parts/Decide.tsx";

export function Cancel({ run: { run, plan }, step }: { run: Run; step?: string }): ReactNode {
  const [undo, setUndo] = useState(true);
  const canUndo = plan !== undefined && [...allSteps(plan)].some((placed) => placed.step.undo);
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
      onConfirm={() => post(`runs/${run}/cancel`, { step, ...(!undo && { undo }) })}
    >
      <p className="muted">
        {step ? "The steps that need it are canceled too." : "Nothing new is sent."} Calls in flight are asked to stop.{" "}
        {canUndo && undo
          ? "Writes that the plan can undo are then taken back, unless their item has completed."
          : "What has happened is not undone."}
      </p>
      {canUndo && !step && (
        <label className="check">
          <input type="checkbox" checked={undo} onChange={({ target }) => setUndo(target.checked)} /> Undo what can be
          undone
        </label>
      )}
    </Confirmed>
  );
}
