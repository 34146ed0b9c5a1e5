/** The bounds of the model checker and the monitors. */
export const logicLimits = {
  formulaChars: 100_000,
  /** Brackets and operators inside one another. Code may recurse this deep over a formula. */
  formulaDepth: 200,
  /** States explored, unless the caller says otherwise. */
  states: 10_000_000,
  /** Stored states, their index and their edges together. It also keeps every offset within 31 bits. */
  graphBytes: 1536 * 1024 * 1024,
  /** One encoded state. */
  stateBytes: 1024 * 1024,
  /** Arrays and objects inside one another in a state. A value that contains itself ends here. */
  stateDepth: 500,
  /** Strings, and lists of keys, that get a short code. Later ones are spelled out in each state. */
  interned: 65_536,
  /** Longer strings, and objects with longer lists of keys, are always spelled out. */
  internedChars: 1024,
  /** An exploration that gets this far compiles an encoder for states like a sample of those it has found. */
  specialiseAtStates: 8192,
  sampledStates: 512,
  sampledBytes: 256 * 1024,
  /** Places in a state that get code of their own, and strings that one place compares before it looks them up. */
  specialisedPlaces: 256,
  specialisedStrings: 12,
  /** States expanded before their successors are looked up, and the size of those at which a batch ends early. */
  batchStates: 64,
  batchBytes: 32 * 1024,
  /** States between two calls of the progress callback. */
  progressStates: 4096,
  /** Nodes, and edges, of the product of a graph and an LTL automaton. */
  productNodes: 20_000_000,
  productEdges: 150_000_000,
  /** Ways in which a formula can be met at one position, and transitions of its automaton. */
  choices: 4096,
  automatonMoves: 500_000,
  /** A monitor reads its atoms as the bits of one integer. */
  monitorAtoms: 30,
  /** Up to this many atoms, a monitor's transitions are a flat table. */
  monitorTableAtoms: 8,
  monitorStates: 50_000,
  /** States drawn by an export of a graph. */
  drawnStates: 500,
  /** Steps of a counterexample, and characters of one, printed for a person. JSON has them all. */
  printedSteps: 60,
  printedChars: 160,
} as const;
