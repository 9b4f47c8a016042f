"""`scraper types`."""

import argparse
import json
from collections.abc import Iterator
from itertools import groupby

from scraper.cli import args
from scraper.cli.loading import program_at
from scraper.cli.terminal import harmless
from scraper.tools.types import NodeTypes, Output, function_types, node_types, outputs


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a YAML or JSON file")
    args.declare(parser)
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="`json` also gives each output's rows as JSON Schema",
    )


def perform(options: argparse.Namespace) -> int:
    program = program_at(options)
    nodes, written = list(node_types(program)), outputs(program)
    functions = function_types(program)
    if options.format == "json":
        data = {"nodes": nodes, "functions": functions, "outputs": written}
        print(json.dumps(data, default=vars, indent=2))
    else:
        print(harmless("\n".join([*(f"function {f}" for f in functions), *_lines(nodes, written)])))
    return 0


def _lines(nodes: list[NodeTypes], written: list[Output]) -> Iterator[str]:
    for graph, group in groupby(nodes, lambda node: node.graph):
        yield f"graph {graph}"
        for node in group:
            callers = "".join(f", called from {call}" for call in node.called_from)
            yield f"  {node.place}  {node.text}{callers}"
            for verb, keys in (("has ", node.keys), ("sets", node.sets)):
                if keys:
                    yield f"    {verb}  {', '.join(f'{key}: {keys[key]}' for key in keys)}"
    for output in written:
        yield f"output {output.path}" + (f", table {output.table}" if output.table else "")
        yield f"  {output.type}"
