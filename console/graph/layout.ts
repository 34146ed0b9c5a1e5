import { Graph, layout } from "@dagrejs/dagre";
import type { GraphEdge } from "./types.ts";

export const nodeSize = { width: 176, height: 54 } as const;

/** Past these, dagre takes seconds and draws something too long or too wide to read. */
const layeredMax = { nodes: 120, edges: 300 };

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Route extends GraphEdge {
  path: string;
  labelAt?: Point;
  /** It would cross other nodes, so it is drawn only for the chosen one. */
  far?: boolean;
}

export interface Layout extends Size {
  /** Each node's top left corner. */
  places: Map<string, Point>;
  routes: Route[];
  packed?: boolean;
}

export const scaleToFit = (content: Size, frame: Size): number =>
  Math.min(frame.width / content.width, frame.height / content.height);

const at = ({ x, y }: Point): string => `${x.toFixed(1)} ${y.toFixed(1)}`;
const between = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

/** Through each point, leaving and arriving along the direction of the ranks. */
function flowing([first, ...rest]: Point[], down: boolean): string {
  let from = first as Point;
  let path = `M${at(from)}`;
  for (const to of rest) {
    const middle = between(from, to);
    const [a, b] = [from, to].map(({ x, y }) => (down ? { x, y: middle.y } : { x: middle.x, y })) as [Point, Point];
    path += `C${at(a)} ${at(b)} ${at(to)}`;
    from = to;
  }
  return path;
}

/** Near each point, with its corners rounded. */
function rounded(points: Point[]): string {
  const curves = points
    .slice(1, -1)
    .map((point, index) => `Q${at(point)} ${at(between(point, points[index + 2] as Point))}`);
  return `M${at(points[0] as Point)}${curves.join("")}L${at(points.at(-1) as Point)}`;
}

function layered(ids: string[], edges: GraphEdge[], down: boolean): Layout {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: down ? "TB" : "LR", nodesep: 20, edgesep: 20, ranksep: down ? 44 : 56 });
  // By position, as dagre keeps nodes in plain objects, where an id such as "constructor" would go wrong.
  const keys = new Map(ids.map((id, position) => [id, `n${position}`]));
  const keyOf = (id: string): string => keys.get(id) as string;
  for (const id of ids) graph.setNode(keyOf(id), { ...nodeSize });
  edges.forEach(({ from, to, label }, position) => {
    const size = label ? { width: Math.min(label.length, 24) * 6.5 + 8, height: 16, labelpos: "c" } : {};
    graph.setEdge(keyOf(from), keyOf(to), size, `e${position}`);
  });
  layout(graph);
  const centre = (id: string): Point => graph.node(keyOf(id)) as Point;
  const side = ({ x, y }: Point, sign: number): Point =>
    down ? { x, y: y + (sign * nodeSize.height) / 2 } : { x: x + (sign * nodeSize.width) / 2, y };
  const routes = edges.map((edge, position): Route => {
    const { points, x, y } = graph.edge(keyOf(edge.from), keyOf(edge.to), `e${position}`) as Point & {
      points: Point[];
    };
    const [from, to] = [centre(edge.from), centre(edge.to)];
    const labelAt = edge.label ? { x, y } : undefined;
    if (down ? to.y <= from.y : to.x <= from.x) return { ...edge, labelAt, path: rounded(points) };
    // Of dagre's points, every second one lies in a rank of nodes. The edge runs straight past that rank.
    const passed = points.slice(1, -1).flatMap((point, index) => {
      if (index % 2 === 1) return [side(point, -1), side(point, 1)];
      return edge.label && point.x === x && point.y === y ? [point] : [];
    });
    return { ...edge, labelAt, path: flowing([side(from, 1), ...passed, side(to, -1)], down) };
  });
  const corner = ({ x, y }: Point): Point => ({ x: x - nodeSize.width / 2, y: y - nodeSize.height / 2 });
  const { width, height } = graph.graph() as Size;
  return { width, height, routes, places: new Map(ids.map((id) => [id, corner(centre(id))])) };
}

/** Parents before children. Nodes on or behind a cycle come last, as given. */
function inOrder(ids: string[], edges: GraphEdge[]): string[] {
  const waits = new Map(ids.map((id) => [id, 0]));
  const children = new Map(ids.map((id): [string, string[]] => [id, []]));
  for (const { from, to } of edges) {
    waits.set(to, (waits.get(to) ?? 0) + 1);
    children.get(from)?.push(to);
  }
  const order = ids.filter((id) => waits.get(id) === 0);
  for (const id of order) {
    for (const child of children.get(id) ?? []) {
      waits.set(child, (waits.get(child) ?? 0) - 1);
      if (waits.get(child) === 0) order.push(child);
    }
  }
  return [...new Set([...order, ...ids])];
}

/** Columns in the order of execution, shaped like the frame. Takes linear time. */
function packed(ids: string[], edges: GraphEdge[], frame: Size): Layout {
  const cell = { width: nodeSize.width + 24, height: nodeSize.height + 22 };
  const rows = Math.ceil(Math.sqrt((ids.length * cell.width * frame.height) / (cell.height * frame.width)));
  const places = new Map(
    inOrder(ids, edges).map((id, position) => [
      id,
      { x: Math.floor(position / rows) * cell.width, y: (position % rows) * cell.height },
    ]),
  );
  const routes = edges.map((edge): Route => {
    const [from, to] = [places.get(edge.from), places.get(edge.to)] as [Point, Point];
    const start = { x: from.x + nodeSize.width / 2, y: from.y + nodeSize.height };
    const path = flowing([start, { x: to.x + nodeSize.width / 2, y: to.y }], true);
    return { ...edge, path, far: to.x !== from.x || to.y - from.y !== cell.height };
  });
  return { places, routes, packed: true, width: Math.ceil(ids.length / rows) * cell.width, height: rows * cell.height };
}

/** Whichever arrangement comes out largest in the frame. The graph may have cycles. */
export function arrange(ids: string[], allEdges: GraphEdge[], frame: Size): Layout {
  if (ids.length === 0) return { ...nodeSize, places: new Map(), routes: [] };
  const known = new Set(ids);
  const edges = allEdges.filter(({ from, to }) => known.has(from) && known.has(to));
  if (ids.length > layeredMax.nodes || edges.length > layeredMax.edges) return packed(ids, edges, frame);
  try {
    const [across, down] = [layered(ids, edges, false), layered(ids, edges, true)];
    const [acrossScale, downScale] = [scaleToFit(across, frame), scaleToFit(down, frame)];
    if (ids.length > 20 && Math.max(acrossScale, downScale) < 0.2) return packed(ids, edges, frame);
    return acrossScale >= Math.min(downScale, 1.1) ? across : down;
  } catch {
    return packed(ids, edges, frame); // dagre throws on some graphs with parallel edges.
  }
}
