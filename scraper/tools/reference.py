"""Markdown about nodes and functions, made from their declarations."""

import json
import textwrap
from collections.abc import Iterable, Iterator

from scraper.typing.definitions import Definition
from scraper.typing.options import Option
from scraper.typing.registry import NodeKind, Registry
from scraper.typing.signatures import Function

_INTRODUCTION = """\
# Reference

<!-- Made by `scraper nodes --markdown > docs/reference.md`. Edit the declarations, not this. -->

Every node and function. `scraper nodes NAME` shows one of them in a terminal. Any node may also
have a `label`. An example that reads `url` is meant for the shop of `scraper demo --serve`.\
"""


def reference(registry: Registry) -> str:
    """The whole reference page."""
    nodes, sections = sorted(registry.nodes.items()), sorted(registry.sections.items())
    parts = [
        _INTRODUCTION,
        "## Nodes",
        _table(
            ["Node", "What it does"],
            ([f"[`{name}`](#{name})", first_sentence(kind.summary)] for name, kind in nodes),
        ),
        *(f"### {name}\n\n{kind_markdown(kind)}" for name, kind in nodes),
        "## Sections",
        "These are keys at the top of a spec, beside `graphs`.",
        *(f"### {name}\n\n{kind_markdown(kind)}" for name, kind in sections),
        "## Functions",
        "`x.f(a)` is `f(x, a)`. Every example is true.",
        *(
            f"### {name}()\n\n{function_markdown(overloads)}"
            for name, overloads in sorted(registry.functions.items())
        ),
    ]
    return "\n\n".join(parts)


def kind_markdown(kind: NodeKind) -> str:
    options = (kind.options[name] for name in kind.option_names)
    rows = ([f"`{o.name}`", f"`{o.form.name}`", default_of(o), o.help] for o in options)
    table = _table(["Option", "Takes", "Default", "Meaning"], rows)
    example = kind.example and f"```yaml\n{example_of(kind)}\n```"
    return "\n\n".join(filter(None, [kind.summary, table, failures_of(kind.fails), example]))


def definition_markdown(definition: Definition) -> str:
    """A spec's own function: its body, and the types that it is called with."""
    lines = [f"{definition}: {definition.written.text}", *definition.signatures()]
    return "\n".join(["```", *lines, "```"])


def function_markdown(overloads: Iterable[Function]) -> str:
    parts = []
    for function in overloads:
        example = f"Example: `{function.example}`" if function.example else ""
        about = filter(None, [function.summary, failures_of(function.fails), example])
        parts += [f"`{function}`", " ".join(about)]
    return "\n\n".join(parts)


def kind_text(kind: NodeKind) -> str:
    options = []
    for option in (kind.options[name] for name in kind.option_names):
        default = default_of(option)
        facts = [option.form.name, default if option.required else default and f"default {default}"]
        options.append(column(option.name, f"({', '.join(filter(None, facts))}) {option.help}"))
    example = kind.example and f"Example:\n{textwrap.indent(example_of(kind), '  ')}"
    parts = [kind.summary, "\n".join(options), failures_of(kind.fails), example]
    return "\n\n".join(filter(None, parts))


def function_text(overloads: list[Function]) -> str:
    def lines(function: Function) -> Iterator[str | None]:
        yield from (str(function), function.summary, failures_of(function.fails))
        yield function.example and f"Example: {function.example}"

    return "\n\n".join("\n  ".join(filter(None, lines(function))) for function in overloads)


def column(name: str, text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=f"  {name:13} ", subsequent_indent=" " * 16)


def first_sentence(summary: str) -> str:
    return " ".join(summary.partition("\n\n")[0].split()).partition(". ")[0].rstrip(".") + "."


def example_of(kind: NodeKind) -> str:
    return textwrap.dedent(kind.example or "").strip("\n")


def failures_of(kinds: Iterable[str]) -> str:
    listed = ", ".join(f"`{kind}`" for kind in sorted(kinds))
    return listed and f"Can fail with {listed}."


def default_of(option: Option) -> str:
    if option.required:
        return "required"
    if option.written_default is not None:
        return f"`{option.written_default}`"
    if isinstance(option.default, bool | int | float):
        return f"`{json.dumps(option.default)}`"
    return f"`{option.default}`" if option.default else ""


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(_cell(text) for text in line)} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")
