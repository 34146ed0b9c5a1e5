// A plan is a list of layers. A step needs some steps of the layer before it, and takes `ms`.
const range = (count) => Array.from({ length: count }, (_, index) => index);

function grid(depth, width, needs, ms = () => 0) {
  const id = (layer, lane) => `s${layer}_${lane % width}`;
  return range(depth).map((layer) =>
    range(width).map((lane) => ({
      id: id(layer, lane),
      needs: layer === 0 ? [] : needs(lane).map((parent) => id(layer - 1, parent)),
      ms: ms(layer, lane),
    })),
  );
}

export const shapes = {
  chain: (size) => grid(size, 1, () => [0]),
  fan: (size) => grid(1, size),
  layers: (size) => grid(size / 50, 50, (lane) => [lane, lane + 1]),
  // Four independent chains, in which a step takes from 100 to 400 ms.
  uneven: (size) =>
    grid(
      size / 4,
      4,
      (lane) => [lane],
      (layer, lane) => 100 + ((layer * 7 + lane * 11 + layer * lane * 5) % 13) * 25,
    ),
};

export function criticalPathMs(layers) {
  const ends = new Map();
  for (const { id, needs, ms } of layers.flat())
    ends.set(id, ms + Math.max(0, ...needs.map((parent) => ends.get(parent))));
  return Math.max(...ends.values());
}
