// A job's graph, with the counts of each node.

import { h } from "./dom.js";
import { count, shortCount, shorten } from "./format.js";
import { layOut, NODE } from "./layout.js";
import { pane, section } from "./parts.js";
import { route } from "./routes.js";

// The kinds of edge that are drawn alike, by their name in the legend.
const LINES = {
  next: ["next"],
  dispatch: ["dispatch", "element"],
  fork: ["fork"],
  join: ["join"],
  event: ["event"],
  call: ["call", "goto"],
  return: ["return"],
};
const lineOf = (edge) => Object.keys(LINES).find((line) => LINES[line].includes(edge.kind));

export function graph(diagram, room, view, change) {
  const layout = layOut(diagram, room);
  const lines = Object.keys(LINES).filter((line) => diagram.edges.some((e) => lineOf(e) === line));
  const edges = route(diagram.edges, layout);
  const isAside = (edge) => view.node !== null && ![edge.source, edge.target].includes(view.node);
  const drawing = h(
    "svg.graph",
    { width: layout.width, height: layout.height },
    h("defs", {}, lines.map(arrowhead)),
    layout.lanes.map(lane),
    edges.map((edge) => line(lineOf(edge), edge.path, isAside(edge))),
    [...layout.boxes.values()].map((each) => box(each, change)),
    edges.filter((edge) => edge.label !== null).map(label),
  );
  return section("Graph", h("ul.legend", {}, lines.map(sample)), pane("Drawing", {}, drawing));
}

function arrowhead(name) {
  const frame = {
    markerWidth: 7,
    markerHeight: 8,
    refX: 7,
    refY: 4,
    markerUnits: "userSpaceOnUse",
  };
  const marker = { id: `to-${name}`, "data-line": name, orient: "auto", ...frame };
  return h("marker", marker, h("path", { d: "M0,0.5 L7,4 L0,7.5 Z" }));
}

function line(name, d, isAside) {
  const look = { class: isAside && "aside", "data-line": name, "marker-end": `url(#to-${name})` };
  return h("path.edge", { d, ...look });
}

const label = ({ label, labelAt: [x, y] }) => h("text.way", { x, y }, shorten(label, 14));
const sample = (name) =>
  h("li", {}, h("svg", { width: 28, height: 10 }, line(name, "M1,5 H27")), name);

function lane({ name, x, y, width, height }) {
  return h(
    "svg.lane",
    { x, y, width, height },
    h("rect", { width, height, rx: 12 }),
    h("text", { x: 14, y: 21 }, shorten(name, 26)),
  );
}

function box({ node, x, y }, change) {
  const { width, height } = NODE;
  const isJoin = node.role === "join";
  const name = node.label ? `${node.kind} · ${node.label}` : node.kind;
  const gist = node.text.slice(node.kind.length + 2);
  const counts = `${count(node.arrived)} arrived, ${count(node.present)} here, ${count(node.failed)} failed`;
  const told = [node.text, node.place, !isJoin && counts].filter(Boolean).join("\n");
  const baseline = gist ? 19 : 27;
  const badges = [
    node.failed > 0 && ["failed", `${shortCount(node.failed)} failed`],
    node.present > 0 && ["present", `${shortCount(node.present)} here`],
  ].filter(Boolean);
  return h(
    "g.node",
    {
      key: node.id,
      role: "img",
      transform: `translate(${x - width / 2} ${y})`,
      "data-role": node.role,
      "data-state": badges[0]?.[0] ?? (isJoin || node.arrived ? "reached" : "unreached"),
      onpointerenter: () => change({ node: node.id }),
      onpointerleave: () => change({ node: null }),
    },
    h("title", {}, told),
    h("rect", { width, height, rx: isJoin ? height / 2 : 8 }),
    // An inner svg clips letters that are wider than most.
    h(
      "svg",
      { x: isJoin ? 20 : 11, width: width - 26, height },
      h("text.kind", { y: baseline }, shorten(name, 17)),
      h("text.gist", { y: 36 }, shorten(gist, 26)),
    ),
    !isJoin && h("text.arrived", { x: width - 11, y: baseline }, shortCount(node.arrived)),
    badges.map(badge),
  );
}

/** On the upper border, on either side of the edge that comes in. */
function badge([kind, text]) {
  const width = 12 + 6 * text.length;
  const x = kind === "failed" ? NODE.width - width - 6 : 6;
  return h(
    "g.badge",
    { key: kind, class: kind, transform: `translate(${x} -12)` },
    h("rect", { width, height: 16, rx: 8 }),
    h("text", { x: width / 2, y: 11.5 }, text),
  );
}
