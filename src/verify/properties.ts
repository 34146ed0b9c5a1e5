// The paper's tables 1 and 2, and our twelve. The checker, the monitor and the docs all read them from here.

export interface Property {
  id: string;
  /** `task`: the formula must hold for every sub-task, and its atoms speak of that one. */
  scope: "host" | "task";
  formula: string;
  /** The paper's own form, where that cannot hold. */
  printed?: string;
  meaning: string;
}

const host = (id: string, formula: string, meaning: string, printed?: string): Property => ({
  id,
  scope: "host",
  formula,
  meaning,
  ...(printed && { printed }),
});

const task = (...parts: Parameters<typeof host>): Property => ({ ...host(...parts), scope: "task" });

export const properties: readonly Property[] = [
  host("HP1", "AG(Req -> AF Resp)", "A request gets a response."),
  host(
    "HP2",
    "AG(Req -> AF(Intent || Declined))",
    "A request's intent is resolved, or it is declined.",
    "AG(Req -> AF Intent)",
  ),
  host(
    "HP3",
    "AG(Intent -> AF(DAG || Declined))",
    "A resolved intent gets a plan, or is declined.",
    "AG(Intent -> AF DAG)",
  ),
  task(
    "HP4",
    "AG(DAG -> AF(invoke || Skipped))",
    "Each sub-task of a plan is invoked or skipped.",
    "AG(DAG -> AF invoke)",
  ),
  task("HP5", "AG(invoke || probe -> AF return_result)", "An invoked sub-task gets a result."),
  host("HP6", "AG(all_HasResult -> AF aggregate)", "Once all results are in, they are aggregated."),
  host("HP7", "AG(DAG -> is_valid_discover)", "A plan is built only on entities that the Registry vouches for."),
  task("HP8", "AG(invoke -> in_DAG)", "Only sub-tasks of the plan are invoked."),
  task("HP9", "AG(invoke || probe -> VM)", "Only validated entities are called."),
  task("HP10", "AG(invoke -> parents_Completed)", "A sub-task is invoked only after all that it needs has completed."),
  task(
    "HP11",
    "AG(Resp -> terminal && (WasInvoked || Skipped))",
    "The response comes after every sub-task has ended.",
    "AG(Resp -> WasInvoked)",
  ),
  host("HP12", "AG(Req -> AF(DAG || Clarify_Intent))", "A request leads to clarifying or to planning."),
  task("HP13", "AG(A2A_Call -> AF A2A_Response)", "No A2A call stays pending."),
  task("HP14", "AG(MCP_Call -> AF MCP_Response)", "No MCP call stays pending."),
  host("HP15", "EF Resp", "A response can be reached."),
  host("HP16", "EF DAG", "A plan can be reached."),

  task("TL1", "AG(state = CREATED -> AF(state in {COMPLETED, ERROR, CANCELED}))", "Every sub-task ends."),
  task(
    "TL2",
    "AG(state = READY && external_entity_needed -> AF(state = DISPATCHING))",
    "A ready external sub-task is dispatched.",
  ),
  task(
    "TL3",
    "AG(state = FALLBACK_SELECTED -> AF(state in {DISPATCHING, CANCELED, FAILED}))",
    "A selected fallback is dispatched or given up.",
  ),
  task("TL4", "AG(state = DISPATCHING -> AF(state = IN_PROGRESS))", "A dispatched sub-task gets under way."),
  task(
    "TL5",
    "AG(state = AWAITING_DEPENDENCY -> AF(state != AWAITING_DEPENDENCY))",
    "No sub-task waits for its dependencies forever.",
  ),
  task(
    "TL6",
    "AG(state = AWAITING_DEPENDENCY && dependencies_satisfied -> AF(state = READY))",
    "A sub-task that the gate lets through becomes ready.",
  ),
  task(
    "TL7",
    "AG(state = DISPATCHING -> previous_state in {READY, FALLBACK_SELECTED, RETRY_SCHEDULED})",
    "Dispatch follows readiness, a fallback or a retry.",
  ),
  task("TL8", "AG(state = COMPLETED -> previous_state = IN_PROGRESS)", "Only a sub-task in progress completes."),
  task("TL9", "AG(state = ERROR -> AX(state = ERROR))", "ERROR is final."),
  task("TL10", "AG(state = RETRY_SCHEDULED -> previous_state = FAILED)", "A retry follows a failure."),
  task("TL11", "AG(state = CANCELED -> AX(state = CANCELED))", "CANCELED is final."),
  task(
    "TL12",
    "AG(state = FAILED && !has_fallbacks -> AX(state in {RETRY_SCHEDULED, ERROR, CANCELED}))",
    "A failure with no fallback is retried or ends the sub-task.",
  ),
  task(
    "TL13",
    "AG(state = FAILED && has_fallbacks -> AX(state in {RETRY_SCHEDULED, FALLBACK_SELECTED, ERROR, CANCELED}))",
    "A failure with a fallback is retried, falls back or ends the sub-task.",
  ),
  task(
    "TL14",
    "AG(state = RETRY_SCHEDULED && retry_policy_permits -> AX(state = DISPATCHING))",
    "A permitted retry is dispatched at once.",
  ),

  task("X1", "AG(wrote -> !took_effect_twice)", "No write takes effect twice."),
  task("X2", "AG(canceled -> !sent)", "Nothing is sent after a cancel."),
  task(
    "X3",
    "AG(invoke && needs_approval -> approved)",
    "A call that needs approval has a fresh one, for its exact arguments.",
  ),
  task(
    "X4",
    "AG(invoke -> permitted && within_totals)",
    "No call that the policy refuses is sent, and no total is exceeded.",
  ),
  task("X5", "AG(Skipped -> has_cause)", "Every skipped sub-task has a cause."),
  task("X6", "AG(state = COMPLETED -> AX(state = COMPLETED))", "COMPLETED is final."),
  host("X7", "AG((Req -> AF Resp) && (Resp -> AX AG !Resp))", "A request has exactly one response."),
  task(
    "X8",
    "AG(sent -> in_scope && !circular)",
    "No call exceeds the scopes of whoever asked, or serves a circular delegation.",
  ),
  task("X9", "AG(invoke -> after_ended)", "A sub-task is invoked only once its after steps have ended."),
  task(
    "X10",
    "AG(sent && in_ledger -> key_free && (repeats -> repeat_approved))",
    "Across runs, a once key takes effect at most once unless it was undone, and a repeat is sent only with a person's yes.",
  ),
  task(
    "X11",
    "AG(invoke && undoes -> known_done)",
    "Only a write that is known to be done is undone, and at most once.",
  ),
  task(
    "X12",
    "AG(invoke && steered -> person_approved)",
    "A call that outside text has steered is sent only with a person's yes.",
  ),
];
