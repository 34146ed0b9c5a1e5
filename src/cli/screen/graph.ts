// Lays a plan out like `git log --graph`: one row for each step, and a lane from each step down to its last child.

export interface GraphRow {
  id: string;
  parents: string[];
  /** The lanes to the left and right of the step's own mark, and under it. Absent: the plan is too wide to draw. */
  lanes?: { left: string; right: string; below: string };
}

type Parents = ReadonlyMap<string, readonly string[]>;

/** The order written, except that a step comes after its parents. A loop, not recursion: chains can be long. */
function ordered(parents: Parents): string[] {
  const order: string[] = [];
  const seen = new Set<string>();
  const stack = [...parents.keys()].reverse().map((id) => ({ id, visited: false }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    if (top.visited) order.push(top.id);
    if (seen.has(top.id) || !parents.has(top.id)) continue;
    seen.add(top.id);
    stack.push({ id: top.id, visited: true });
    for (const id of (parents.get(top.id) ?? []).toReversed()) stack.push({ id, visited: false });
  }
  return order;
}

/** Drops each edge that a longer path implies. */
function reduced(parents: Parents): GraphRow[] {
  const placed = new Map<string, { bit: bigint; ancestors: bigint }>();
  return ordered(parents).map((id, row) => {
    const known = [...new Set(parents.get(id))].flatMap((parent) => {
      const place = placed.get(parent);
      return place ? [{ parent, ...place }] : [];
    });
    const implied = known.reduce((all, { ancestors }) => all | ancestors, 0n);
    placed.set(id, { bit: 1n << BigInt(row), ancestors: known.reduce((all, { bit }) => all | bit, implied) });
    return { id, parents: known.filter(({ bit }) => !(implied & bit)).map(({ parent }) => parent) };
  });
}

/** A parent's lane where it meets the row's line: at the line's left end, its right end, or on the way. */
function junction(ends: boolean, lane: number, from: number, to: number): string {
  if (lane === from) return ends ? "╰" : "├";
  if (lane === to) return ends ? "╯" : "┤";
  return ends ? "┴" : "┼";
}

export function layOut(parents: Parents, lanesMax: number): GraphRow[] {
  const rows = reduced(parents);
  const lastChild = new Map(rows.flatMap((row) => row.parents.map((parent) => [parent, row.id] as const)));
  const open: (string | undefined)[] = [];
  const drawn: GraphRow[] = [];
  for (const row of rows) {
    const joined = row.parents.map((parent) => open.indexOf(parent));
    const ending = joined.filter((lane) => lastChild.get(open[lane] as string) === row.id);
    const own = ending.length > 0 ? Math.min(...ending) : [...open, undefined].indexOf(undefined);
    if (own >= lanesMax) return rows;

    const [from, to] = [Math.min(own, ...joined), Math.max(own, ...joined)];
    const cells = Array.from({ length: Math.max(open.length, own + 1) }, (_, lane) => {
      const line = lane >= from && lane < to ? "─" : " ";
      if (joined.includes(lane)) return junction(ending.includes(lane), lane, from, to) + line;
      return (open[lane] === undefined ? line : "│") + line;
    }).join("");
    for (const lane of ending) open[lane] = undefined;
    open[own] = lastChild.has(row.id) ? row.id : undefined;
    const below = open.map((id) => (id === undefined ? "  " : "│ ")).join("");
    drawn.push({ ...row, lanes: { left: cells.slice(0, own * 2), right: cells.slice(own * 2 + 1), below } });
  }
  return drawn;
}
