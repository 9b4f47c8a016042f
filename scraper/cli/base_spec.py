"""The spec whose settings, login and cookies `try` and `shell` use. None of its own flows begin."""

import argparse
import json
import os
import textwrap
from contextlib import closing
from dataclasses import replace
from typing import Any

from scraper.cli import args
from scraper.cli.loading import program_at
from scraper.runtime.config import Gauges, Observer
from scraper.runtime.durability.redaction import redacting
from scraper.runtime.resume import last_args
from scraper.runtime.services.web import Web
from scraper.spec import Spec
from scraper.store.location import Location
from scraper.typing.checker import Program
from scraper.values.failures import Refused
from scraper.values.placeholders import PageCodec
from scraper.values.secrets import Vault


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spec", help="use this spec's `http` settings, login and cookies")
    parser.add_argument("--session", metavar="NAME", help="with --spec: one of its named sessions")
    parser.add_argument("--state", help="with --spec: its state, if that is not .scraper/NAME")
    args.declare(parser)


class BaseSpec:
    """As it is made here, it stands for no spec at all."""

    def __init__(self) -> None:
        self.session: str | None = None
        self.args: dict[str, Any] = {}
        self.observer = Observer()
        self.program: Program | None = None
        self._head = "graphs:\n"

    @classmethod
    def of(cls, options: argparse.Namespace) -> "BaseSpec":
        base = cls()
        if options.spec:
            base._load(options)
        elif options.args and "=" not in options.args[0]:
            raise Refused(f"`{options.args[0]}` is one word too many; is a quote missing?")
        elif options.session or options.state or options.args or options.arg_files:
            raise Refused("args, --session and --state go with --spec")
        return base

    def _load(self, options: argparse.Namespace) -> None:
        self.program = program = program_at(options)
        state = Location.of(program.name, options.state)
        earlier = {name: value for name, value in last_args(state).items() if name in program.args}
        self.args = earlier | args.args_of(options.args, options.arg_files)
        self.session, self.observer = options.session, _StoredSessions(state, program)
        in_use = {place.node.graph.name for place in program.only([], []).places}
        if "start" in in_use:
            raise Refused(f"the login of `{options.spec}` uses `start`; give it a graph of its own")
        # The other graphs are emptied, since they may lead into `start`, which is replaced.
        unused = program.unit.graphs.keys() - in_use - {"start"}
        self._head = f"extends: {json.dumps(os.path.abspath(options.spec))}\ngraphs:\n"
        self._head += "".join(f"  {json.dumps(name)}: [stop: unused]\n" for name in sorted(unused))

    def with_start(self, lines: list[str]) -> Spec:
        """The spec with these lines of YAML for its graph `start`, and no other way in."""
        text = f"{self._head}  start:\n" + textwrap.indent("\n".join(lines), "  ")
        spec = Spec.parse(text, "(typed)").with_args(self.args)
        if errors := spec.errors:
            raise Refused("; ".join(filter(None, (errors[0].message, errors[0].hint))))
        program = spec.program.only(spec.program.entries[:1], [])
        # An arg that only the spec's own flows read need not be given.
        read = {key for place in program.places for key in place.reads}
        kept = {n: a for n, a in program.args.items() if n in {*read, *self.args} or not a.required}
        spec.analysis = replace(program, args=kept)
        return spec


class _StoredSessions(Observer):
    """Gives a run a copy of the cookies that the spec's last run has left in its journal."""

    is_metered = True

    def __init__(self, state: Location, program: Program) -> None:
        names = {name for unit in program.unit.with_imports() for name in unit.env}
        self._vault = Vault({name: os.environ.get(name, "") for name in names})
        self._stored = None
        if store := state.for_reading():
            with closing(store):
                services = redacting(store, self._vault, False).named("services")
            self._stored = services.get(Web.__name__)

    def metered(self, gauges: Gauges) -> None:
        if self._stored and gauges.client:
            gauges.client.sessions.restore(self._stored, PageCodec(self._vault))
