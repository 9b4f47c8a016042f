"""The `http` section, and the options that it shares with each node that makes a request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from scraper.api import (
    JSON,
    PAGE,
    SECRET,
    STR,
    AtHome,
    Count,
    Duration,
    Expr,
    Form,
    ListOf,
    Map,
    MapOf,
    Positive,
    Record,
    Scope,
    Size,
    Template,
    option,
)
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.nodes.http_hooks import hook_calls
from scraper.runtime.facts import Requests
from scraper.runtime.services.web import Freshness, HttpSettings, PageTest
from scraper.typing.options import form_of
from scraper.typing.outline import Address
from scraper.typing.places import Place
from scraper.typing.registry import section
from scraper.values.types import NEVER, SCALARS, non_null


def _read_cache(tree: Any, reading: Any) -> Any:
    is_word = tree.value is False or tree.value == "round"
    return tree.value if is_word else form_of(Duration).read(tree, reading)


_CACHE = {"type": ["string", "number", "boolean"], "title": "`round`, a duration or `false`"}
Cache = Annotated[Freshness, Form("round | duration", _CACHE, _read_cache)]


@dataclass(frozen=True, kw_only=True)
class HttpOptions:
    """What both `http` and a single node may set."""

    headers: Template | None = option(None, help="Headers to send. Null leaves one out.")
    user_agent: Template | None = option(None, help="The name by which robots.txt knows you.")
    robots: bool | None = option(None, help="Obey robots.txt. Default: `true`.")
    per_host: Positive | None = option(
        None, help="Requests at once to one host. Default: 2 to 8, as the host copes."
    )
    delay: Duration | None = option(None, help="The least time between requests to one host.")
    retries: Count | None = option(
        None, help="After network errors, 408, 429 and 5xx. Default: 3, but none for a POST."
    )
    timeout: Duration | None = option(None, help="For one attempt. Default: `30s`.")
    max_size: Size | None = option(None, help="Of a body, decompressed. Default: `64MB`.")
    cache: Cache | None = option(
        None, help="Keep the answers to GETs: for the `round`, or for a duration across runs."
    )
    logged_out: Template | None = option(
        None, help="A condition on `page` that calls for `login`. Default: 401, or its form."
    )
    blocked: Template | None = option(
        None, help="A condition on `page` that marks a captcha or a ban, whatever its status."
    )
    patience: Duration | None = option(
        None, help="How long to wait for a host that has begun to fail everything. Default: `15m`."
    )

    def policy(self) -> dict[str, Any]:
        names = ("robots", "per_host", "delay", "retries", "timeout", "max_size", "patience")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def check_headers(self, scope: Scope) -> Callable[[Map], dict[str, Any]] | None:
        if self.timeout == 0:
            scope.error("bad-duration", "a timeout is above zero", scope.option_span("timeout"))
        headers = parameters(scope, self.headers, "headers", lists=False) if self.headers else None
        agent = self.user_agent and scope.expr(self.user_agent, STR)
        for name, value in getattr(self.headers, "entries", ()):
            if name and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name.name, re.ASCII):
                scope.error("bad-value", f"`{name.name}` cannot be the name of a header", name)
            elif isinstance(value, syntax.Constant) and re.search("[\r\n\0]", str(value.value)):
                scope.error("bad-value", "a header cannot hold a line break", value)
        if not agent:
            return headers
        return lambda values: {"User-Agent": agent(values), **(headers(values) if headers else {})}

    def check_page_test(
        self, scope: Scope, name: Literal["logged_out", "blocked"]
    ) -> PageTest | None:
        if not (term := getattr(self, name)):
            return None
        before = scope.place.before.bind({"page": scope.binding("page", PAGE)})
        answered = Scope(replace(scope.place, before=before, reads=set(), slow={}))
        test = answered.condition(term)
        _refuse_slow_functions(answered, name, term)
        reads = answered.place.reads - {"page"}
        scope.place.reads |= reads
        return PageTest(test, frozenset(reads))


@dataclass(frozen=True)
class ProxyAuth:
    user: Template
    password: Template


@section
@dataclass(frozen=True)
class Http(HttpOptions):
    """The defaults of every request. Templates here see the args and `env`."""

    concurrency: Positive | None = option(None, help="Requests at once in all. Default: 256.")
    login: Address | None = option(
        None, help="A graph that logs in. Its cookies and its `headers` key become the session's."
    )
    proxies: Template | None = option(None, help="A proxy's URL, a list of them, or a file.")
    proxy_auth: ProxyAuth | None = option(
        None, help="`{user, password}` for the proxies that have none in their URL."
    )
    browser: Template | None = option(None, help="The Chromium to render with. Default: on PATH.")
    middleware: Template | None = option(
        None, help="Plugins' functions that every request passes: `name` or `name: {options}`."
    )
    transport: Template | None = option(
        None, help="A plugin's function that makes an httpx transport, to use in libcurl's place."
    )

    def check(self, scope: Scope) -> HttpSettings:
        scope.note(Requests(self.per_host, self.concurrency))
        if self.login or self.cache:
            scope.note(AtHome)
        for name, needed in (("logged_out", "login"), ("proxy_auth", "proxies")):
            if getattr(self, name) and not getattr(self, needed):
                scope.error("missing-option", f"`{name}` needs `{needed}`", scope.option_span(name))
        login = None
        if self.login:
            sets = {} if scope.type_of("session") else {"session": STR}
            login = scope.route(self.login, None, **sets)
            scope.note(_Login(login.place))
        auth = self.proxy_auth
        transports = hook_calls(scope, self.transport, "transport")
        if len(transports) > 1:
            scope.error("bad-value", "there can be only one transport", self.transport)
        if self.transport and self.proxies:
            hint = "give the proxy to the transport"
            scope.error("bad-value", "a transport does not use `proxies`", self.proxies, hint)

        def text(term: Template) -> Expr:
            return scope.expr(term, STR, SECRET)

        settings = HttpSettings(
            self.policy(),
            self.check_headers(scope),
            False if self.cache is None else self.cache,
            login,
            self.check_page_test(scope, "logged_out"),
            self.check_page_test(scope, "blocked"),
            _proxies(scope, self.proxies) if self.proxies else None,
            (text(auth.user), text(auth.password)) if auth else None,
            scope.expr(self.browser, STR) if self.browser else None,
            middleware=hook_calls(scope, self.middleware, "middleware"),
            transport=next(iter(transports), None),
        )
        _refuse_slow_functions(scope, "http", None)
        return settings

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        """Check the login's `headers` key, whose type is known only once its graph is checked."""
        for login in (fact for fact in facts if isinstance(fact, _Login)):
            for end in _ends_of(login.entry):
                if binding := end.before.keys.get("headers"):
                    scope = Scope(replace(end, found=[]))
                    term = syntax.Name(binding.origin, "headers")
                    parameters(scope, term, "headers", lists=False)
                    yield from scope.place.found


@dataclass(frozen=True)
class _Login:
    entry: Place


def _ends_of(entry: Place) -> list[Place]:
    """Where the flow that begins at a place can end, leaving aside the flows that it starts."""
    places = [entry]
    for place in places:
        arms = place.bodies.values() if place.node.name in ("if", "switch", "try") else ()
        places += [to for to in (place.next, *arms) if to and to not in places]
    return [place for place in places if place.stage == "exit" and not place.frame]


def _proxies(scope: Scope, term: Template) -> list[Expr]:
    if isinstance(term, syntax.ListDisplay) and term.items:
        return [scope.expr(item, STR, SECRET) for item in term.items]
    return [scope.expr(term, STR, SECRET, ListOf(STR))]


def _refuse_slow_functions(scope: Scope, name: str, at: Template | None) -> None:
    if scope.place.slow:
        scope.error("bad-value", f"`{name}` cannot call a function that runs in a thread", at)


def parameters(scope: Scope, term: Template, name: str, lists: bool = True) -> Expr:
    value = scope.expr(term)
    if not isinstance(value.type, Record | MapOf) and value.type is not NEVER:
        hint = "give it a shape first, with `decode`" if value.type is JSON else None
        message = f"`{name}` takes names and values, not {value.type}"
        scope.error("type-mismatch", message, term, hint)
        return value
    for part in map(non_null, value.type.parts):
        one = part.item if lists and isinstance(part, ListOf) else part
        if one not in (*SCALARS, SECRET, NEVER):
            scope.error("type-mismatch", f"a value in `{name}` cannot be {part}", term)
    return value
