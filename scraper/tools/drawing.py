"""A diagram in the notations of Mermaid and Graphviz."""

import re

from scraper.tools.graph import Arrow, Diagram

# For each role: Mermaid's opening and closing brackets, and Graphviz's shape.
_SHAPES = {
    "step": ("[", "]", "box"),
    "choice": ("{{", "}}", "hexagon"),
    "dispatch": (">", "]", "cds"),
    "stream": ("[[", "]]", "box3d"),
    "fork": ("[/", "\\]", "trapezium"),
    "join": ("[\\", "/]", "invtrapezium"),
}
_MERMAID_LINES = {"solid": "-->", "dashed": "-.->", "bold": "==>"}


def mermaid(diagram: Diagram) -> str:
    lines = ["flowchart TD"]
    for index, (graph, boxes) in enumerate(diagram.by_graph().items()):
        lines.append(f"  subgraph g{index} [{_mermaid_text(graph)}]")
        for box in boxes:
            opening, closing, _ = _SHAPES[box.role]
            lines.append(f"    {box.id}{opening}{_mermaid_text(box.text)}{closing}")
        lines.append("  end")
    for arrow in diagram.edges:
        words = f"|{_mermaid_text(text)}|" if (text := _words(arrow)) else ""
        line = _MERMAID_LINES[_style(arrow)]
        lines.append(f"  {arrow.source} {line}{words} {arrow.target}")
    return "\n".join(lines)


def dot(diagram: Diagram) -> str:
    lines = [f"digraph {_dot_text(diagram.name)} {{"]
    for index, (graph, boxes) in enumerate(diagram.by_graph().items()):
        lines += [f"  subgraph cluster_{index} {{", f"    label={_dot_text(graph)}"]
        lines += (
            f"    {box.id} [label={_dot_text(box.text)}, shape={_SHAPES[box.role][2]}]"
            for box in boxes
        )
        lines.append("  }")
    lines += (
        f"  {arrow.source} -> {arrow.target} "
        f"[label={_dot_text(_words(arrow))}, style={_style(arrow)}]"
        for arrow in diagram.edges
    )
    return "\n".join([*lines, "}"])


def _style(arrow: Arrow) -> str:
    if arrow.kind in ("fork", "join"):
        return "bold"
    return "dashed" if arrow.kind in ("dispatch", "element", "event") else "solid"


def _words(arrow: Arrow) -> str:
    return ": ".join(word for word in (arrow.label, arrow.kind != "next" and arrow.kind) if word)


def _mermaid_text(text: str) -> str:
    # Mermaid reads HTML, Markdown, `$$` formulas and `%%` directives even within quotes.
    special = r"""["#&<>`%*\\\x00-\x1f]|\$(?=\$)|\b_|_\b|\](?=\()"""
    return '"' + re.sub(special, lambda found: f"#{ord(found[0])};", text) + '"'


def _dot_text(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("&", "&amp;") + '"'
