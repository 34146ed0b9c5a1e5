import { advance } from "../kernel/advance.ts";
import * as ledger from "../kernel/ledger.ts";
import { initialState } from "../kernel/state.ts";
import { step } from "../kernel/step.ts";
import { armedTimers, growthOf, isAtWork, restore, save } from "../kernel/stored.ts";

/** All of the kernel that the checker calls. */
export const realKernel = { initialState, step, advance, save, growthOf, restore, armedTimers, isAtWork, ...ledger };

/** Tests pass a broken one, to see the checks fail. */
export type Kernel = typeof realKernel;
