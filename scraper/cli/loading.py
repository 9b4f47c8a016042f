"""What the commands that describe a spec share."""

import argparse

from scraper.built_ins import built_ins
from scraper.cli.args import args_of
from scraper.lang.render import render
from scraper.spec import Spec, SpecError
from scraper.typing.args import verify_args
from scraper.typing.checker import Program
from scraper.typing.registry import Registry
from scraper.values.failures import Refused


def program_at(options: argparse.Namespace) -> Program:
    path, given = options.spec, args_of(options.args, options.arg_files)
    try:
        program = Spec.load(path, given).program
    except SpecError as error:
        raise Refused(f"`{path}` has to pass `scraper check` first\n{error}") from None
    verify_args(program.args, given)
    return program


def registry_of(path: str | None) -> Registry:
    """The built-ins, and the plugins of a spec, which may well be half written."""
    if path is None:
        return built_ins()
    spec = Spec.load(path)
    if spec.analysis is None or spec.analysis.unit.lacks_plugin:
        raise Refused(
            "\n".join([f"cannot load the plugins of `{path}`", *map(render, spec.errors)])
        )
    return spec.analysis.unit.registry
