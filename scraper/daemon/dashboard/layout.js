// Where the nodes go. Each graph of a spec is a lane, layered from the top down. Lanes stand side by
// side on shelves, and wrap like words.

export const NODE = { width: 204, height: 46 };
export const GUTTER = 44; // around each lane
const PADDING = 12;
const TITLE = 38;
const BESIDE = 16;
const BELOW = { straight: 20, branching: 42 };

/**
 * `boxes` has each node's slot by its id, and `chains` the slots that an edge passes on its way down
 * a lane. A slot's `x` is its middle and its `y` its top.
 */
export function layOut({ nodes, edges }, room) {
  const boxes = new Map(nodes.map((node) => [node.id, { node, width: NODE.width, above: [] }]));
  const chains = new Map();
  const ways = [...edges, ...sequels(nodes, edges)];
  const lanes = [...Map.groupBy(boxes.values(), (box) => box.node.graph)].map(([name, members]) => {
    const lane = { name, layers: [] };
    for (const box of members) box.lane = lane;
    stack(lane, members, ways, boxes, chains);
    spread(lane);
    return lane;
  });
  return { boxes, chains, lanes, ...shelve(lanes, room) };
}

/** What follows a call is reached only from another lane. Edges that are not drawn keep it below. */
function sequels(nodes, edges) {
  const leaving = Map.groupBy(edges, (edge) => edge.source);
  const order = new Map(nodes.map((node, index) => [node.id, index]));
  const graphOf = (id) => nodes[order.get(id)].graph;
  return edges.flatMap(({ source, target, kind }) => {
    if (kind !== "call") return [];
    const reached = new Set([target]);
    const isHome = (id) => graphOf(id) === graphOf(source);
    for (const id of reached) {
      if (!isHome(id)) for (const edge of leaving.get(id) ?? []) reached.add(edge.target);
    }
    const sequel = nodes
      .slice(order.get(source) + 1)
      .find(({ id }) => reached.has(id) && isHome(id));
    return sequel ? [{ source, target: sequel.id, label: null }] : [];
  });
}

/** Puts each node below all that lead to it, leaving out the edges that close a loop. */
function stack(lane, members, edges, boxes, chains) {
  const isInside = (edge) => [edge.source, edge.target].every((id) => boxes.get(id).lane === lane);
  const leaving = Map.groupBy(edges.filter(isInside), (edge) => boxes.get(edge.source));
  const finished = new Set();
  const seen = new Set();
  const downward = new Map();
  const visit = (box) => {
    if (seen.has(box)) return;
    seen.add(box);
    const ways = leaving.get(box) ?? [];
    for (const edge of ways) visit(boxes.get(edge.target));
    downward.set(
      box,
      ways.filter((edge) => finished.has(boxes.get(edge.target))),
    );
    finished.add(box);
  };
  members.forEach(visit);

  for (const box of members) box.layer = 0;
  for (const box of [...finished].reverse()) {
    for (const edge of downward.get(box)) {
      const target = boxes.get(edge.target);
      target.layer = Math.max(target.layer, box.layer + 1);
    }
  }
  for (const box of members) (lane.layers[box.layer] ??= []).push(box);

  // An edge that skips layers takes a thin slot in each, so that no node stands in its way.
  for (const edge of [...downward.values()].flat()) {
    const chain = [boxes.get(edge.source)];
    const target = boxes.get(edge.target);
    for (let layer = chain[0].layer + 1; layer < target.layer; layer++) {
      chain.push({ width: 8, above: [chain.at(-1)] });
      lane.layers[layer].push(chain.at(-1));
    }
    target.above.push(chain.at(-1));
    target.isLabelled ||= edge.label !== null;
    chains.set(edge, [...chain, target]);
  }
}

/** Puts each slot under the leftmost that leads to it, or as near as there is room. */
function spread(lane) {
  const wish = (slot) => (slot.above.length ? Math.min(...slot.above.map(({ x }) => x)) : 0);
  const isStraight = (slot) => !slot.isLabelled && slot.above.every(({ x }) => x === slot.x);
  lane.width = 0;
  lane.height = TITLE;
  lane.layers.forEach((layer, index) => {
    let free = PADDING;
    for (const slot of layer.sort((a, b) => wish(a) - wish(b))) {
      slot.x = Math.max(wish(slot), free + slot.width / 2);
      free = slot.x + slot.width / 2 + BESIDE;
    }
    if (index) lane.height += layer.every(isStraight) ? BELOW.straight : BELOW.branching;
    for (const slot of layer) slot.y = lane.height;
    lane.height += NODE.height;
    lane.width = Math.max(lane.width, free - BESIDE + PADDING);
  });
  lane.height += PADDING;
}

function shelve(lanes, room) {
  let [x, y, width, height] = [GUTTER, GUTTER, 0, 0];
  for (const lane of lanes) {
    if (x > GUTTER && x + lane.width + GUTTER > room) [x, y] = [GUTTER, height + GUTTER];
    Object.assign(lane, { x, y });
    for (const slot of lane.layers.flat()) Object.assign(slot, { x: slot.x + x, y: slot.y + y });
    x += lane.width + GUTTER;
    [width, height] = [Math.max(width, x), Math.max(height, y + lane.height)];
  }
  return { width, height: height + GUTTER };
}
