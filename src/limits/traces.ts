/** The bounds of an audit of another system's trace. The file itself may have any size. */
export const traceLimits = {
  /** One JSON document, or one line of JSON Lines, which is parsed whole. */
  recordChars: 128 * 1024 * 1024,
  /** Arrays and objects inside one another. */
  depth: 200,
  /** Spans and task states kept for judging, at about 150 bytes each. */
  spans: 4_000_000,
  chunkBytes: 64 * 1024,
  /** A file is given up as of an unknown kind after this many records or lines of which none was understood. */
  strangers: 10_000,
  /** Envelopes around an event or a list of spans. */
  wrappers: 4,
  /** Characters kept of a name or an error's message. */
  textChars: 200,
  /** Distinct spans, ids, times and arguments aside, that are stored once however often they occur. */
  spanKinds: 20_000,
  slabBytes: 1024 * 1024,
  /** Names whose folded form is remembered. */
  foldedNames: 10_000,
  /** Earlier spans that are looked at for the other side of a call, and agents above one for a cycle. */
  neighbours: 8,
  delegationDepth: 1000,
  /** Findings listed for one property, spans for one finding, and damaged lines for one file. The rest are counted. */
  findings: 20,
  findingSpans: 12,
  damagedLines: 5,
  /** Agents and tools drawn in a report. */
  drawnNodes: 2000,
  /** How far the clocks of two services may differ. */
  skewNs: 1_000_000_000n,
} as const;
