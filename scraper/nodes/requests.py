"""What all requests share: the `http` section, and the options of the nodes that make them."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any

from scraper.api import (
    JSON,
    NEVER,
    SCALARS,
    SECRET,
    STR,
    Count,
    Duration,
    Expr,
    Failure,
    Flow,
    Form,
    ListOf,
    Map,
    MapOf,
    Page,
    Policy,
    Positive,
    Record,
    Request,
    Requests,
    Scope,
    Secret,
    Size,
    Skipped,
    Template,
    Vault,
    Web,
    absolute,
    describe,
    form_of,
    host,
    is_web,
    non_null,
    option,
    origin,
    queries,
    same_site,
    section,
    syntax,
    to_json,
    to_text,
)
from scraper.nodes.selecting import Css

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
class Manners:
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

    def policy(self) -> dict[str, Any]:
        names = ("robots", "per_host", "delay", "retries", "timeout", "max_size")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def check_headers(self, scope: Scope) -> Callable[[Map], dict[str, Any]] | None:
        if self.timeout == 0:
            scope.error("bad-duration", "a timeout is above zero", scope.option_span("timeout"))
        headers = _parameters(scope, self.headers, "headers", lists=False) if self.headers else None
        agent = self.user_agent and scope.expr(self.user_agent, STR)
        for name, value in getattr(self.headers, "entries", ()):
            if name and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name.name, re.ASCII):
                scope.error("bad-value", f"`{name.name}` cannot be the name of a header", name)
            elif isinstance(value, syntax.Constant) and re.search("[\r\n\0]", str(value.value)):
                scope.error("bad-value", "a header cannot hold a line break", value)
        if not agent:
            return headers
        return lambda values: {"User-Agent": agent(values), **(headers(values) if headers else {})}


@dataclass(frozen=True)
class Defaults:
    policy: dict[str, Any]
    headers: Callable[[Map], dict[str, Any]] | None
    browser: Expr | None = None


@section
@dataclass(frozen=True)
class Http(Manners):
    """The defaults of every request. Templates here see the args and `env`."""

    concurrency: Positive | None = option(None, help="Requests at once in all. Default: 256.")
    browser: Template | None = option(None, help="The Chromium to render with. Default: on PATH.")

    def check(self, scope: Scope) -> Defaults:
        scope.note(Requests(self.per_host, self.concurrency))
        browser = self.browser and scope.expr(self.browser, STR)
        return Defaults(self.policy(), self.check_headers(scope), browser)


@dataclass(frozen=True)
class Auth:
    user: Template | None = None
    password: Template | None = None
    bearer: Template | None = None


@dataclass(frozen=True, kw_only=True)
class RequestOptions(Manners):
    method: Method | None = option(None, help="Default: `POST` with a body, else `GET`.")
    query: Template | None = option(None, help="Parameters to set in the URL. A list repeats one.")
    auth: Auth | None = option(None, help="`{user, password}` for Basic, or `{bearer}`.")
    form: Template | None = option(None, help="Fields to send as a form.")
    json: Template | None = option(None, help="A value to send as JSON.")
    allow: tuple[Status, ...] = option((), help="Statuses to take as an answer, such as 404.")
    render: Render = option(
        False, help="Run the page's scripts: `true`, or a selector to wait for."
    )

    @property
    def is_plain_get(self) -> bool:
        return self.method in (None, "GET") and not (self.query or self.form or self.json)


class RequestMaker:
    """A node's request, checked once and then built for each flow."""

    def __init__(self, scope: Scope, options: RequestOptions, url: Template) -> None:
        scope.note(Requests(options.per_host, renders=bool(options.render)))
        if options.render:
            scope.needs("playwright", "render", scope.option_span("render"))
        scope.note(Web)
        self.url = scope.url(url, STR, SECRET)
        if isinstance(url, syntax.Constant) and isinstance(url.value, str):
            check_literal_url(scope, url)
        if options.form and options.json:
            scope.error("bad-value", "a request has one body: `form` or `json`", options.json)
        self._options = options
        self._method = options.method or ("POST" if options.form or options.json else "GET")
        self._authored = scope.fixed_start(url)
        self._headers = options.check_headers(scope)
        self._query = options.query and _parameters(scope, options.query, "query")
        self._form = options.form and _parameters(scope, options.form, "form")
        self._json = options.json and scope.json(options.json)
        self._auth = options.auth and _credentials(scope, options.auth)
        self._has_content = any((self._headers, self._form, self._json, self._auth))

    async def send(self, flow: Flow, request: Request) -> Page | None:
        """Get a request's page for a flow, or None if robots.txt forbids it. Both are counted.

        `await maker.send(flow, maker.make(flow))` asks for the node's own URL, and
        `await maker.send(flow, maker.make(flow, url))` sends the same options to another.
        """
        run, render = flow.run, self._options.render
        web = Web.of(run)
        try:
            if render:
                wait_for = None if render is True else render
                page = await web.browser.render(web.client, request, wait_for)
            else:
                page = await web.client.fetch(request)
        except Skipped:
            run.counts["skipped"] += 1
            return None
        run.counts["pages"] += 1
        flow.has_fetched = True
        if page.public or not flow.lineage.home:
            flow.heed(host(page.url), page.public)
        if run.vault:
            _mask_url(page, run.vault, wholly=isinstance(self.url(flow.map), Secret))
        return page

    def make(self, flow: Flow, url: str | None = None) -> Request:
        """The request for the node's own URL, or for another absolute one."""
        run, values = flow.run, flow.map
        policy, default_headers = run.shared(self, lambda: self._settle(flow))
        written = url or self.url(values)
        url = written if written in flow.claims else web_url(run.vault.reveal(written))
        if self._query:
            url = queries.with_query(url, _revealed(self._query(values), run.vault))
        request = Request(url, policy, self._method, allow=self._options.allow)
        if flow.lineage.is_public:
            request.public_only = not self._is_authored(flow, url)
        if default_headers or self._has_content:
            self._add_content(request, flow, default_headers)
        return request

    def _settle(self, flow: Flow) -> tuple[Policy, dict[str, Any]]:
        defaults = flow.run.program.sections.get("http") or Defaults({}, None)
        policy = defaults.policy | self._options.policy()
        # Only the node that knows what it sends can say that sending it twice is safe.
        if self._method in ("POST", "PATCH") and self._options.retries is None:
            policy["retries"] = 0
        return Policy(**policy), defaults.headers(flow.run.args) if defaults.headers else {}

    def _is_authored(self, flow: Flow, url: str) -> bool:
        """Whether it is the user, and not some page, who chose the URL's origin."""
        start = self._authored and absolute(flow.run.vault.reveal(self._authored(flow.map)))
        return bool(start and is_web(start) and origin(start) == origin(url))

    def _add_content(self, request: Request, flow: Flow, defaults: dict[str, Any]) -> None:
        values, vault, home = flow.map, flow.run.vault, flow.lineage.home
        headers: dict[str, Any] = {}
        if self._form:
            request.body = queries.form_body(_revealed(self._form(values), vault))
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        elif self._json:
            request.body = to_json(_revealed(self._json(values), vault)).encode()
            headers["Content-Type"] = "application/json"
        is_away = home and not same_site(f"http://{home}/", request.url)
        if is_away and not self._is_authored(flow, request.url):
            # A link to another site must not carry off the credentials meant for this one.
            defaults = {n: v for n, v in defaults.items() if not _is_credential(n, v)}
        own = self._headers(values) if self._headers else {}
        auth = {"Authorization": self._auth(values, vault)} if self._auth else {}
        merged = {
            name.lower(): (name, value)
            for layer in (headers, defaults, own, auth)
            for name, value in layer.items()
        }
        request.secret_headers = {key for key, (_, v) in merged.items() if isinstance(v, Secret)}
        request.headers = {
            name: to_text(_revealed(value, vault))
            for name, value in merged.values()
            if value is not None
        }


def _mask_url(page: Page, vault: Vault, wholly: bool) -> None:
    # A path is left alone unless a secret went into it: the page's links are relative to it, and a
    # user name that is also a secret may well be a part of it.
    before, mark, query = page.url.partition("?")
    page.url = (vault.mask(before) if wholly else before) + mark + vault.mask(query)


def _is_credential(name: str, value: Any) -> bool:
    return isinstance(value, Secret) or name.lower() in ("authorization", "cookie")


def web_url(text: str, base: str | None = None) -> str:
    url = absolute(text, base)
    if url is None or not is_web(url):
        cause = "not an absolute http or https URL"
        raise Failure("convert", f"{describe(text)} is {cause}", cause=cause)
    return url


def check_literal_url(scope: Scope, term: syntax.Constant) -> None:
    text = str(term.value)
    try:
        web_url(text)
    except Failure as failure:
        is_key = scope.type_of(text.partition(".")[0])
        hint = f"write `${{{text}}}` to read the key" if is_key else "begin it with `https://`"
        scope.error("bad-url", failure.message, term, hint)


def _parameters(scope: Scope, term: Template, name: str, lists: bool = True) -> Expr:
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


def _credentials(scope: Scope, auth: Auth) -> Callable[[Map, Vault], str]:
    given = {
        each.name: scope.expr(term, STR, SECRET)
        for each in fields(auth)
        if (term := getattr(auth, each.name))
    }
    if given.keys() not in ({"user", "password"}, {"user"}, {"bearer"}):
        message = "`auth` takes `user` and `password`, or `bearer`"
        scope.error("bad-value", message, scope.option_span("auth"))

    def header(values: Map, vault: Vault) -> str:
        texts = {name: vault.reveal(value(values)) for name, value in given.items()}
        if "bearer" in texts:
            return f"Bearer {texts['bearer']}"
        pair = f"{texts['user']}:{texts.get('password', '')}"
        return f"Basic {b64encode(pair.encode()).decode()}"

    return header


def _revealed(value: Any, vault: Vault) -> Any:
    if isinstance(value, dict):
        return {name: _revealed(part, vault) for name, part in value.items()}
    if isinstance(value, list):
        return [_revealed(part, vault) for part in value]
    return vault.reveal(value) if isinstance(value, Secret) else value
