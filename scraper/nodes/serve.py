"""Taking HTTP requests, and answering them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scraper.api import (
    INT,
    JSON,
    SECRET,
    STR,
    Duration,
    Failure,
    Scope,
    Shape,
    Size,
    Source,
    Step,
    Stream,
    Template,
    node,
    option,
)
from scraper.lang.diagnostics import Diagnostic
from scraper.nodes.terms import as_written, static
from scraper.runtime.facts import Ingress
from scraper.runtime.services.endpoints import Endpoint
from scraper.runtime.services.live import Serving
from scraper.runtime.services.trial import TrialEvents
from scraper.typing.places import Place
from scraper.values.conversions import converter

_EXAMPLE = """
- serve: /double
  as: {n: int}
  port: 0
- respond: {twice: "${item.n * 2}"}"""


@node(opens=True, effect=True, example=_EXAMPLE)
@dataclass(frozen=True)
class Serve(Stream):
    """Start a flow for each HTTP request to a path, with its query, form or JSON as the element.

    A request that does not fit `as` is answered 400. Any other is answered only once what its flow
    has done would survive a crash: by `respond`, else 204 when the flow ends, or 500 if it fails.
    """

    serve: str
    as_: Shape = option(JSON, help="The shape of a request's data.")
    method: Literal["GET", "POST"] | None = option(None, help="The one to take. Default: both.")
    port: Template = option(written="${8000}", help="The port. 0 picks a free one.")
    host: Template = option(written="127.0.0.1", help="The address to listen on.")
    hosts: tuple[str, ...] = option((), help="Names, besides `localhost`, that clients may use.")
    token: Template | None = option(None, help="A secret that requests must have as bearer token.")
    max_size: Size = option(written="1MB", help="How large a body may be.")
    timeout: Duration = option(written="30s", help="How long a request waits for its answer.")

    @property
    def methods(self) -> tuple[str, ...]:
        return (self.method,) if self.method else ("GET", "POST")

    def source(self, scope: Scope) -> Source:
        if not re.fullmatch(r"/[^\s?#{}*]*", self.serve):
            hint = "values come in the query or the body, as in `/insert?room=2`"
            scope.error("bad-value", "this must be a plain path, as `/insert` is", self.serve, hint)
        endpoint = Endpoint(
            ingress_of(scope, self, self.serve, self.as_),
            self.as_,
            self.methods,
            static(scope, self.host, STR),
            static(scope, self.port, INT),
            frozenset(name.lower() for name in self.hosts),
            static(scope, self.token, SECRET) if self.token else None,
            self.max_size,
            self.timeout,
        )
        for fact in (endpoint, Serving, _ServeAt(scope.place)):
            scope.note(fact)
        return Source(
            self.as_.type,
            lambda flow: None,
            lambda flow, *_: Serving.of(flow.run).events(endpoint, flow),
        )

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        taken: dict[object, Place] = {}
        for served_at in (fact for fact in facts if isinstance(fact, _ServeAt)):
            place, form = served_at.place, served_at.place.node.config_as(Serve)
            where = as_written(form.host), as_written(form.port), form.serve
            if any(taken.setdefault((where, m), place) is not place for m in form.methods):
                message, hint = f"{form.serve} is served twice", "give each its own `method`"
                yield Diagnostic("bad-value", message, place.node.span, hint)


@node(fails={"convert"}, example=_EXAMPLE)
@dataclass(frozen=True)
class Respond:
    """Answer the flow's request with a value as JSON, once all so far would survive a crash.

    The flow goes on at once. A request takes its first answer, and after a crash it takes none.
    """

    respond: Template

    def check(self, scope: Scope) -> Step:
        value = scope.data(self.respond)
        scope.note(_RespondAt(scope.place))
        return lambda flow: Serving.of(flow.run).respond(flow, value(flow.map))

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        ahead = [fact.place for fact in facts if isinstance(fact, _ServeAt)]
        served = set(ahead)
        while ahead:
            # What `window` and `every` start belongs to no request.
            if (place := ahead.pop()).node.name not in ("window", "every"):
                ahead += set(place.successors()) - served
                served.update(place.successors())
        for fact in facts:
            if isinstance(fact, _RespondAt) and fact.place not in served:
                hint = "a request is followed from `serve`, but not through `emit` or `window`"
                message = "there is no request to answer here"
                yield Diagnostic("misplaced", message, fact.place.node.span, hint)


@dataclass(frozen=True)
class _ServeAt:
    place: Place


@dataclass(frozen=True)
class _RespondAt:
    place: Place


def ingress_of(scope: Scope, stream: Stream, name: str, shape: Shape) -> Ingress:
    """Declare a stream of events from outside, which a trial may feed under `name`."""
    if stream.collect:
        message = f"`{scope.node.name}` never ends, so it cannot `collect`"
        scope.error("bad-value", message, stream.collect)
    try:
        convert = converter(shape, scope.zone)
    except Failure as failure:
        scope.error("bad-shape", failure.message, scope.option_span("as"))
        convert = converter(JSON)
    ingress = Ingress(str(name), convert)
    scope.note(ingress)
    scope.note(TrialEvents)
    return ingress
