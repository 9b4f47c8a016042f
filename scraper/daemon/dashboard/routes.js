// The paths of edges. Those that go down a lane are curves. The others keep to the gutters around the
// lanes, where they cross no node.

import { GUTTER, NODE } from "./layout.js";

const CORNER = 8;
const CLEARANCE = 10;

/** Each edge with its `path`, and the point for its label. */
export function route(edges, { boxes, chains }) {
  const gutters = new Map();
  const plans = edges.map((edge) => {
    if (chains.has(edge)) return () => curve(chains.get(edge));
    // Edges of one kind to one node share a track. Its place is known once all have asked for theirs.
    const track = (axis, start) => {
      const [gutter, name] = [`${axis} ${start}`, `${edge.kind} ${edge.target}`];
      const tracks = gutters.get(gutter) ?? gutters.set(gutter, []).get(gutter);
      if (!tracks.includes(name)) tracks.push(name);
      return () => start + Math.round((GUTTER * (tracks.indexOf(name) + 1)) / (tracks.length + 1));
    };
    return detour(boxes.get(edge.source), boxes.get(edge.target), track);
  });
  return edges.map((edge, index) => ({ ...edge, ...plans[index]() }));
}

function curve(chain) {
  const steps = chain.slice(1).map(({ x, y }, index) => {
    const from = chain[index];
    const middle = (from.y + NODE.height + y) / 2;
    return `V${from.y + NODE.height} C${from.x},${middle - 4} ${x},${middle - 10} ${x},${y - 7} V${y}`;
  });
  const path = `M${chain[0].x},${chain[0].y + NODE.height} ${steps.join(" ")}`;
  return { path, labelAt: [chain[1].x + 8, chain[1].y - 10] };
}

function detour(source, target, track) {
  const [from, to] = [source.lane, target.lane];
  const before = (start, axis) => track(axis, start - GUTTER);
  const rightOf = (lane) => track("x", lane.x + lane.width);
  const isLeftward = from !== to && (from.y === to.y ? to.x < from.x : from.x === GUTTER);
  const [leaves, enters] = [
    isLeftward ? -1 : 1,
    from === to || (isLeftward && from.y === to.y) ? 1 : -1,
  ];
  const side = (lane, direction) => (direction > 0 ? rightOf(lane) : before(lane.x, "x"));

  // The tracks run down and across by turns.
  const tracks = [side(from, leaves)];
  const [left, right] = from.x < to.x ? [from, to] : [to, from];
  if (from.y !== to.y) {
    if (!isLeftward) tracks.push(before(from.y, "y"), before(GUTTER, "x"));
    if (to.x !== GUTTER) tracks.push(before(to.y, "y"), side(to, enters));
  } else if (from !== to && left.x + left.width + GUTTER !== right.x) {
    tracks.push(before(to.y, "y"), side(to, enters));
  }

  return () => {
    const points = door(source, leaves, 1);
    const [labelX, labelY] = points.at(-1);
    tracks.forEach((place, index) => {
      const [x, y] = points.at(-1);
      points.push(index % 2 ? [x, place()] : [place(), y]);
    });
    const arrival = door(target, enters, -1).reverse();
    points.push([points.at(-1)[0], arrival[0][1]], ...arrival);
    return { path: rounded(points), labelAt: [labelX + 4, labelY - 5] };
  };
}

/** The way out of a node to one side, or past a neighbour: below it (1) or above it (-1). */
function door(box, side, level) {
  const layer = box.lane.layers[box.layer];
  const middle = box.y + NODE.height / 2;
  if (layer.at(side > 0 ? -1 : 0) === box) {
    // Each of the four doors has its own height, so that those which face each other stay apart.
    return [[box.x + (side * NODE.width) / 2, middle + level * (side > 0 ? 12 : 4)]];
  }
  const [x, y] = [box.x + (side * NODE.width) / 8, middle + (level * NODE.height) / 2];
  return [
    [x, y],
    [x, y + level * CLEARANCE],
  ];
}

function rounded(points) {
  const towards = (point, other) =>
    point.map((at, axis) => at + Math.max(-CORNER, Math.min(CORNER, (other[axis] - at) / 2)));
  const corners = points
    .slice(1, -1)
    .map((at, index) => `L${towards(at, points[index])} Q${at} ${towards(at, points[index + 2])}`);
  return `M${points[0]} ${corners.join(" ")} L${points.at(-1)}`;
}
