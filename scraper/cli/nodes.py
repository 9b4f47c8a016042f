"""`scraper nodes`."""

import argparse
from collections.abc import Iterator, Mapping

from scraper.cli.loading import registry_of
from scraper.lang import foreign_names
from scraper.lang.diagnostics import did_you_mean
from scraper.tools import reference
from scraper.typing.registry import NodeKind, Registry
from scraper.typing.signatures import Function
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="KIND", help="a node, a section or a function")
    parser.add_argument("--spec", metavar="SPEC", help="add what its plugins declare")
    parser.add_argument("--markdown", action="store_true", help="write it as Markdown")


def perform(options: argparse.Namespace) -> int:
    registry = registry_of(options.spec)
    if options.name:
        print("\n\n".join(_about(options.name.removesuffix("()"), registry, options.markdown)))
    else:
        print(reference.reference(registry) if options.markdown else "\n".join(_listing(registry)))
    return 0


def _listing(registry: Registry) -> Iterator[str]:
    functions = {name: overloads[0] for name, overloads in registry.functions.items()}
    groups: dict[str, Mapping[str, NodeKind | Function]] = {
        "Nodes": registry.nodes,
        "Sections": registry.sections,
        "Functions": functions,
    }
    for title, group in groups.items():
        yield f"{title}:"
        for name, declared in sorted(group.items()):
            yield reference.column(name, reference.first_sentence(declared.summary))
        yield ""
    yield "`scraper nodes NAME` says more about each."


def _about(name: str, registry: Registry, as_markdown: bool) -> Iterator[str]:
    kinds, overloads = {**registry.sections, **registry.nodes}, registry.functions.get(name)
    if name not in kinds and not overloads:
        foreign = foreign_names.NODES, foreign_names.FUNCTIONS
        hint = did_you_mean(name, [*kinds, *registry.functions], *foreign)
        hint = hint or "`scraper nodes` lists them"
        raise Refused(f"there is no node or function `{name}`; {hint}")
    if name in kinds:
        yield (reference.kind_markdown if as_markdown else reference.kind_text)(kinds[name])
    if overloads:
        yield (reference.function_markdown if as_markdown else reference.function_text)(overloads)
