"""The options of the nodes that make requests, and the request that they add up to."""

from __future__ import annotations

import re
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from scraper.api import (
    INT,
    SECRET,
    STR,
    AtHome,
    Failure,
    Flow,
    Form,
    Map,
    Page,
    Scope,
    Secret,
    Template,
    option,
)
from scraper.lang import syntax
from scraper.nodes.credentials import Auth, authorization, is_credential, masked_url, revealed
from scraper.nodes.http import HttpOptions, parameters
from scraper.nodes.selecting import Css
from scraper.runtime.context import Link, Turn
from scraper.runtime.facts import Expectation, Requests
from scraper.runtime.services.hosts import Hosts
from scraper.runtime.services.web import Handling, Web
from scraper.typing.options import form_of
from scraper.values import queries
from scraper.values.conversions import describe, to_json, to_text
from scraper.values.secrets import Vault
from scraper.values.urls import absolute, host, is_web, origin, same_site
from scraper.web.failures import RequestFailure
from scraper.web.settings import Policy, Request, Skipped

# The Content-Type of a `body`, by its first character.
_TYPES = {"{": "application/json", "[": "application/json", "<": "text/xml; charset=utf-8"}
_METHOD = {"type": "string", "pattern": "^[A-Za-z]+$", "title": "a method such as `GET` or `POST`"}
_STATUS = {"type": "integer", "minimum": 100, "maximum": 599, "title": "a status such as `404`"}
Method = Annotated[str, Form("method", _METHOD, lambda tree, _: tree.value.upper())]
Status = Annotated[int, Form("status", _STATUS, lambda tree, _: int(tree.value))]


def _read_render(tree: Any, reading: Any) -> bool | str:
    return (
        tree.value if isinstance(tree.value, bool) else str(form_of(Css).read(tree, reading).text)
    )


_RENDER = {"type": ["boolean", "string"], "title": "`true` or a selector"}
Render = Annotated[bool | str, Form("bool | selector", _RENDER, _read_render)]


@dataclass(frozen=True, kw_only=True)
class RequestOptions(HttpOptions):
    method: Method | None = option(None, help="Default: `POST` with a body, else `GET`.")
    query: Template | None = option(None, help="Parameters to set in the URL. A list repeats one.")
    auth: Auth | None = option(None, help="`{user, password}` for Basic, or `{bearer}`.")
    form: Template | None = option(None, help="Fields to send as a form.")
    json: Template | None = option(None, help="A value to send as JSON.")
    body: Template | None = option(None, help="A text to send as it is, such as XML.")
    allow: tuple[Status, ...] = option((), help="Statuses to take as an answer, such as 404.")
    session: Template | None = option(None, help="A name for a cookie jar of its own.")
    render: Render = option(
        False, help="Run the page's scripts: `true`, or a selector to wait for."
    )

    default_policy: ClassVar[dict[str, Any]] = {}
    default_headers: ClassVar[dict[str, str]] = {}

    @property
    def bodies(self) -> list[Template]:
        return [each for each in (self.form, self.json, self.body) if each]

    @property
    def is_plain_get(self) -> bool:
        return self.method in (None, "GET") and not (self.query or self.bodies)


@dataclass(frozen=True)
class Payload:
    """What a page's form decides about a request."""

    method: str
    headers: dict[str, str]
    body: bytes | None


class Offsite(Exception):
    """A request that `stays_on_site` has been redirected to another site."""


class RequestMaker:
    """A node's request, checked once and then built for each flow."""

    def __init__(self, scope: Scope, options: RequestOptions, url: Template | None) -> None:
        """With no `url`, each call of `make` has to give one."""
        scope.note(Web)
        scope.note(Hosts)
        self._permission = Expectation.at(scope.node, "permission", scope.node.name)
        scope.note(self._permission)
        if options.session or options.cache:
            scope.note(AtHome)
        self.url = scope.url(url or syntax.Constant(scope.node.span, ""), STR, SECRET)
        self._target = scope.target_of(self.url)
        scope.note(Requests(options.per_host, renders=bool(options.render), target=self._target))
        self._is_in_catch = scope.type_of("error") is not None
        if isinstance(url, syntax.Constant) and isinstance(url.value, str):
            check_literal_url(scope, url)
        for extra in options.bodies[1:]:
            scope.error("bad-value", "a request has one body: `form`, `json` or `body`", extra)
        self._options = options
        self._method = options.method or ("POST" if options.bodies else "GET")
        self._authored = scope.fixed_start(url) if url else None
        self._headers = options.check_headers(scope)
        self._session = session_name(scope, options.session) if options.session else None
        self._query = parameters(scope, options.query, "query") if options.query else None
        self._form = parameters(scope, options.form, "form") if options.form else None
        self._json = scope.json(options.json) if options.json else None
        self._text = scope.expr(options.body, STR, SECRET) if options.body else None
        self._auth = options.auth and authorization(scope, options.auth)
        self._handling = Handling(
            options.render,
            options.cache,
            options.check_page_test(scope, "logged_out"),
            options.check_page_test(scope, "blocked"),
        )
        self._has_content = any((self._headers, options.bodies, self._auth))

    def in_turn(
        self,
        flow: Flow,
        request: Request,
        send: Callable[[Flow, Request], Coroutine[Any, Any, Any]],
    ) -> Turn:
        """What a step returns in place of `send(flow, request)`, for the node's own URL.

        While the flow then waits for a slow host, it holds up no others.
        """
        run, url = flow.run, request.url
        is_fixed = self._authored and run.shared(self, lambda: self._is_authored(flow, url))
        return Turn(Web.of(run).client.host_of(url), send, request, bool(is_fixed))

    async def send(self, flow: Flow, request: Request) -> Page | None:
        """Get a request's page for a flow, or None if robots.txt forbids it. Both are counted.

        `await maker.send(flow, maker.make(flow))` asks for the node's own URL, and
        `await maker.send(flow, maker.make(flow, url))` sends the same options to another.
        """
        run = flow.run
        web = Web.of(run)
        if not self._is_in_catch and (request.method == "GET" or not flow.own_url):
            flow.own_url = request.url
        try:
            page = await web.get(flow, request, self._handling)
        except RequestFailure as failure:
            if request.has_left_site(failure.reached):
                raise Offsite from None
            link = self.link_of(flow)
            raise web.explained(failure, link and link.page) from None
        except Skipped as skipped:
            if request.has_left_site(skipped.url):
                raise Offsite from None
            run.counts["skipped"] += 1
            run.counts[self._permission.unmet] += 1
            return None
        if page.url is not request.url and request.has_left_site(page.url):
            raise Offsite
        run.counts[self._permission.met] += 1
        # A login's pages do not count, or a run whose every URL was skipped would seem to succeed.
        run.counts["pages"] += not flow.lineage.is_subflow
        flow.has_fetched = True
        if page.public or not flow.lineage.home:
            flow.note_page(host(request.url), page.public)
        if run.vault:
            masked = masked_url(page.url, run.vault, wholly=self.url.type is SECRET)
            if masked != page.url:
                web.true_urls[page], page.url = page.url, masked
        if self._is_in_catch:
            flow.url_in_catch = page.url
        return page

    def link_of(self, flow: Flow) -> Link | None:
        """The link that started a flow, if the node's own URL is that link's."""
        url = flow.map.get("url") if self._target else None
        return flow.link_to(flow.run.page_of(self._target)(url)) if isinstance(url, str) else None

    def make(self, flow: Flow, url: str | None = None, payload: Payload | None = None) -> Request:
        """The request for the node's own URL, or for another absolute one."""
        run, values = flow.run, flow.map
        method = payload.method if payload else self._method
        web, policy, default_headers = run.shared(
            (self, method), lambda: self._defaults(flow, method)
        )
        written = url or self.url(values)
        url = written if written in flow.claims else _revealed_url(written, run.vault)
        if self._query:
            url = queries.with_query(url, revealed(self._query(values), run.vault))
        request = Request(url, policy, method, allow=self._options.allow)
        if self._session or flow.lineage.is_subflow:
            request.session = self._session(values) if self._session else web.session_of(flow)
        if flow.lineage.is_public:
            request.public_only = not self._is_authored(flow, url)
        if default_headers or self._has_content or payload or web.settings.login:
            self._add_content(request, flow, default_headers, payload)
        return request

    def _defaults(self, flow: Flow, method: str) -> tuple[Web, Policy, dict[str, Any]]:
        web, options = Web.of(flow.run), self._options
        policy = options.default_policy | web.settings.policy | options.policy()
        # A repeated POST may act twice, so only the node's own `retries` can allow that.
        if method in ("POST", "PATCH") and options.retries is None:
            policy["retries"] = 0
        headers = web.settings.headers(flow.run.args) if web.settings.headers else {}
        return web, Policy(**policy), options.default_headers | headers

    def _is_authored(self, flow: Flow, url: str) -> bool:
        """Whether it is the user, and not some page, who chose the URL's origin."""
        start = self._authored and absolute(flow.run.vault.reveal(self._authored(flow.map)))
        return bool(start and is_web(start) and origin(start) == origin(url))

    def _add_content(
        self, request: Request, flow: Flow, defaults: dict[str, Any], payload: Payload | None
    ) -> None:
        values, vault, home = flow.map, flow.run.vault, flow.lineage.home
        headers: dict[str, Any] = {}
        if body := self._form or self._json:
            fields = revealed(body(values), vault)
            request.body = queries.form_body(fields) if self._form else to_json(fields).encode()
            if self._form:
                request.form_fields = fields
            request.has_secret_body = body.type.holds(SECRET)
            kind = "x-www-form-urlencoded" if self._form else "json"
            headers["Content-Type"] = f"application/{kind}"
        elif self._text:
            text = vault.reveal(self._text(values))
            request.has_secret_body = self._text.type is SECRET
            headers["Content-Type"] = _TYPES.get(text.lstrip()[:1], "text/plain; charset=utf-8")
        is_away = home and not same_site(f"http://{home}/", request.url)
        if is_away and not self._is_authored(flow, request.url):
            # A link to another site must not carry off the credentials meant for this one.
            defaults = {n: v for n, v in defaults.items() if not is_credential(n, v)}
            request.is_foreign = True
        own = self._headers(values) if self._headers else {}
        if payload:
            request.body, own = payload.body, payload.headers | own
        if self._auth:
            own = own | {"Authorization": self._auth(values, vault)}
        merged = {
            name.lower(): (name, value)
            for layer in (headers, defaults, own)
            for name, value in layer.items()
        }
        secret = {key for key, (_, value) in merged.items() if isinstance(value, Secret)}
        request.secret_headers = secret | {"referer"} if payload else secret
        request.own_headers = {name.lower() for name in (*headers, *own)}
        request.headers = {
            name: to_text(revealed(value, vault))
            for name, value in merged.values()
            if value is not None
        }
        if self._text:
            _, content_type = merged["content-type"]
            request.body = _encoded(text, str(content_type))


def _encoded(text: str, content_type: str) -> bytes:
    named = re.search(r'(?i);\s*charset="?([\w.:-]+)', content_type)
    charset = named[1] if named else "utf-8"
    try:
        return text.encode(charset)
    except (LookupError, UnicodeError):
        raise Failure("convert", f"the body cannot be written in {charset}") from None


def session_name(scope: Scope, term: Template) -> Callable[[Map], str]:
    name = scope.expr(term, STR, INT)
    return lambda values: str(name(values))


def _revealed_url(written: str | Secret, vault: Vault) -> str:
    try:
        return web_url(vault.reveal(written))
    except Failure as failure:
        if isinstance(written, str):
            raise
        # The usual message may cut a value short, and half a secret would not be masked.
        raise Failure("convert", f"{written} is {failure.cause}", cause=failure.cause) from None


def web_url(text: str, base: str | None = None) -> str:
    url = absolute(text, base)
    if url is None or not is_web(url):
        cause = "not an absolute http or https URL"
        if url is None and text.startswith(("/", "./", "../", "?")):
            cause += "; `as: url` or `join_url` makes a link absolute"
        raise Failure("convert", f"{describe(text)} is {cause}", cause=cause)
    return url


def check_literal_url(scope: Scope, term: syntax.Constant) -> None:
    text = str(term.value)
    try:
        web_url(text)
    except Failure as failure:
        bare = text.strip("${} ")  # as in `$url` and `{{ url }}`
        is_key = scope.type_of(bare.partition(".")[0])
        hint = f"write `${{{bare}}}` to read the key" if is_key else "begin it with `https://`"
        scope.error("bad-url", failure.message, term, hint)
