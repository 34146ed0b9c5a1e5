/** Whoever works at the machine that holds the journal. This user has every scope. */
export const localUser = "local";
