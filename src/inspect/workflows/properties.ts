import { properties } from "../../verify/properties.ts";
import type { PropertyId } from "./types.ts";

interface Definition {
  id: PropertyId;
  formula: string;
  meaning: string;
}

const ofHost = (id: PropertyId): Definition => properties.find((property) => property.id === id) as Definition;

/** The host's own, and three that a plan cannot break: it has no loops, no loose steps and no agent with tools. */
export const workflowProperties: readonly Definition[] = [
  ofHost("HP1"),
  ofHost("HP10"),
  ofHost("TL5"),
  ofHost("X1"),
  { id: "W1", formula: "F G !person -> F G !invoke", meaning: "Every loop ends." },
  { id: "W2", formula: "EF invoke", meaning: "Some path leads to every node." },
  {
    id: "W3",
    formula: "AG(agent_writes && read_outside -> approved)",
    meaning: "An agent that has read outside content writes only with approval.",
  },
];
