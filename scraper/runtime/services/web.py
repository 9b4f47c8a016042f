"""The web, as a service of a run: the client, and the cache, login and browser around it."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

from scraper.runtime.context import Service
from scraper.runtime.facts import Requests
from scraper.store.interface import MAIN_ROUND_MASK
from scraper.typing.hooks import Hook
from scraper.typing.places import Route
from scraper.typing.plans import Expr, Map
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.secrets import Secret
from scraper.web.failures import BadStatus, RequestFailure, blocked, excerpt
from scraper.web.login_forms import SentForm
from scraper.web.settings import DEFAULT_SESSION, Request, Send

if TYPE_CHECKING:
    import httpx

    from scraper.runtime.context import FlowContext, RunContext
    from scraper.runtime.services.login import Login
    from scraper.web.browser import Browser
    from scraper.web.cache import Cache
    from scraper.web.client import Client
    from scraper.web.downloads import Download
    from scraper.web.middleware import Middleware
    from scraper.web.wire import Proxy

Freshness = Literal["round", False] | float
Headers = Callable[[Map], dict[str, Any]]


class PageTest(NamedTuple):
    """A condition on `page`, and the other keys that it reads."""

    condition: Expr
    reads: frozenset[str]

    def given(self, values: Map) -> Callable[[Page], bool]:
        """It keeps only what it reads, since a breaker may remember it for long."""
        kept = {key: values[key] for key in self.reads if key in values}
        return lambda page: self.condition({**kept, "page": page})


class HookCall(NamedTuple):
    """A plugin's middleware or transport, with the options that the spec gives it."""

    hook: Hook
    options: dict[str, Expr]

    def bound(self, run: RunContext) -> partial[Any]:
        values = {name: option(run.args) for name, option in self.options.items()}
        secrets = {n: run.vault.reveal(v) for n, v in values.items() if isinstance(v, Secret)}
        return partial(self.hook.function, **values | secrets)


@dataclass(frozen=True)
class HttpSettings:
    """The `http` section, checked."""

    policy: dict[str, Any] = field(default_factory=dict)
    headers: Headers | None = None
    cache: Freshness = False
    login: Route | None = None
    logged_out: PageTest | None = None
    blocked: PageTest | None = None
    proxies: list[Expr] | None = None
    proxy_auth: tuple[Expr, Expr] | None = None
    browser: Expr | None = None
    middleware: list[HookCall] = field(default_factory=list)
    transport: HookCall | None = None


class Handling(NamedTuple):
    """A node's options for what is around the client. None stands for the `http` section's."""

    render: bool | str
    cache: Freshness | None
    logged_out: PageTest | None
    blocked: PageTest | None = None


_UNHANDLED = Handling(False, None, None)


class Web(Service):
    """Sends the requests of all nodes, through the cache, the login and the browser as needed."""

    is_portable = True
    client: Client
    _browser: Browser
    _login: Login | None = None

    def __init__(self, run: RunContext) -> None:
        from scraper.values.placeholders import PageCodec

        super().__init__(run)
        self.settings = next(iter(run.program.facts(HttpSettings)), None) or HttpSettings()
        self.true_urls: WeakKeyDictionary[Page, str] = WeakKeyDictionary()
        """The real URL of each page whose `url` has a secret masked."""
        settings = self.settings
        self._only_fetches = settings.cache is False and not (settings.login or settings.blocked)
        self._serves = any(place.node.name == "serve" for place in run.program.places)
        self._codec = PageCodec(run.vault)
        self._opened = AsyncExitStack()
        try:
            self._proxies = self._read_proxies()
        except Failure as failure:
            raise Refused(f"`proxies`: {failure.message}") from None

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.web.client import open_client

        run, settings = self.run, self.settings
        needs = run.program.facts(Requests)
        concurrency = next((each.in_all for each in needs if each.in_all), 256)
        async with self._opened as opened:
            self.client = await opened.enter_async_context(
                open_client(
                    concurrency,
                    run.config.max_requests,
                    run.config.transport or await self._open_transport(),
                    proxies=self._proxies,
                    middleware=self._middleware(),
                    looks_up_names=not run.config.transport,
                )
            )
            if stored:
                self.client.sessions.restore(stored, self._codec)
            if settings.login:
                from scraper.runtime.services.login import Login

                self._login = Login(run, settings.login, self.client.sessions)
            if any(each.renders for each in needs):
                await self._open_browser()
            yield

    def _middleware(self) -> list[tuple[str, Middleware]]:
        return [(each.hook.name, each.bound(self.run)) for each in self.settings.middleware]

    async def _open_transport(self) -> httpx.AsyncBaseTransport | None:
        if not (call := self.settings.transport):
            return None
        try:
            made: httpx.AsyncBaseTransport = call.bound(self.run)()
            await self._opened.enter_async_context(made)
        except Exception as error:
            cause = self.run.vault.mask(f"{type(error).__name__}: {error}")
            raise Refused(f"the transport `{call.hook.name}` cannot be opened: {cause}") from None
        return made

    async def _open_browser(self) -> None:
        from scraper.web.browser import open_browser

        path = self.settings.browser(self.run.args) if self.settings.browser else None
        self._browser = await self._opened.enter_async_context(open_browser(path))

    def changes(self) -> bytes | None:
        return self.client.sessions.changed(self._codec)

    def counts(self) -> Mapping[str, int]:
        hits = self._cache.hits if "_cache" in vars(self) else 0
        return {**asdict(self.client.counts), "cached": hits}

    def session_of(self, flow: FlowContext) -> str:
        """The session of a request that names none."""
        return (
            flow.lineage.is_subflow and self._login and self._login.under_way
        ) or DEFAULT_SESSION

    def download_to(self, path: str) -> Download:
        from scraper.web.downloads import Download

        return Download(path)

    def get(self, flow: FlowContext, request: Request, handling: Handling) -> Awaitable[Page]:
        """Raises what `Client.fetch` raises."""
        # Neither a test nor the caller of a served path should have to wait for a host.
        if self.run.config.is_trial or (self._serves and flow.lineage.round > MAIN_ROUND_MASK):
            request.policy = replace(request.policy, patience=0)
        request.may_act |= flow.lineage.is_subflow or request.form_fields is not None
        is_plain = request.method == "GET" and not request.form_fields
        if self._only_fetches and is_plain and handling == _UNHANDLED:
            return self.client.breakers.send(request, self.client.fetch)
        return self._handle(flow, request, handling)

    async def _handle(self, flow: FlowContext, request: Request, handling: Handling) -> Page:
        send: Send = self.client.fetch
        request.is_rendered = bool(render := handling.render)
        if render:
            send = partial(self._render, wait_for=None if render is True else render)
        if self._login and (
            test := self._page_test(flow, handling.logged_out, self.settings.logged_out)
        ):
            send = partial(_send_telling_logout_from_ban, send, test)
        if test := self._page_test(flow, handling.blocked, self.settings.blocked):
            send = partial(_send_unless_blocked, send, test)
        send = partial(self.client.breakers.send, send=send)
        cache = self.settings.cache if handling.cache is None else handling.cache
        if flow.lineage.is_subflow or request.browsing:
            cache = False
        if self._login and not (flow.lineage.is_subflow or request.is_foreign):
            is_logged_out = self._test_for_logged_out(flow, request, handling)
            send = partial(
                self._login.send, send=send, is_logged_out=is_logged_out, round=flow.lineage.round
            )
        elif request.form_fields or handling.logged_out:
            send = partial(self._send_expecting_login, flow, handling, send)
        session = self.client.sessions[request.session]
        if request.method not in ("GET", "HEAD"):
            page = await send(request)
            if not flow.lineage.is_subflow:
                session.has_posted = True
                if request.form_fields:
                    session.choose(request.form_fields, self.run.vault.mask)
        elif cache is False or request.sink:
            page = await send(request)
        else:
            variant = render, self._identity, session.has_posted, *sorted(session.choices.items())
            round, seconds = (flow.lineage.round, math.inf) if cache == "round" else (None, cache)
            page = await self._cache.get(request, send, variant, round, seconds)
        return page

    async def _send_expecting_login(
        self, flow: FlowContext, handling: Handling, send: Send, request: Request
    ) -> Page:
        """For a request that is itself the login, or that has no `login` to fall back on."""
        page = await send(request)
        if handling.logged_out:
            cause = "`logged_out` holds for the answer"
            is_logged_out = self._test_for_logged_out(flow, request, handling)(page)
        else:
            cause = "the site shows the login form again; is the password wrong?"
            fields = (request.form_fields or {}).items()
            typed = {name for name, value in fields if not isinstance(value, bool | None)}
            form = SentForm(request.url, typed)
            is_logged_out = page.status < 400 and form.is_asked_for_by(page)
            if flow.lineage.is_subflow:
                self.client.sessions[request.session].login_forms.append(form)
        if is_logged_out:
            raise Failure("http", f"{page.url}: {cause}", cause=cause)
        return page

    def explained(self, failure: RequestFailure, linked_from: str | None) -> RequestFailure:
        """Add to a failure the site's own reason, and the page that has the link."""
        reason = isinstance(failure, BadStatus) and excerpt(failure.page, self.run.vault.mask)
        more = f": {reason}" if reason else ""
        return failure.followed_by(f"{more} (linked from {linked_from})" if linked_from else more)

    async def _render(self, request: Request, wait_for: str | None) -> Page:
        return await self._browser.render(self.client, request, wait_for)

    def _page_test(
        self, flow: FlowContext, own: PageTest | None, default: PageTest | None
    ) -> Callable[[Page], bool] | None:
        return own.given(flow.map) if own else default.given(self.run.args) if default else None

    def _test_for_logged_out(
        self, flow: FlowContext, request: Request, handling: Handling
    ) -> Callable[[Page], bool]:
        if test := self._page_test(flow, handling.logged_out, self.settings.logged_out):
            return test
        session = self.client.sessions[request.session]
        return lambda page: (
            401 not in request.allow
            if page.status == 401
            else any(form.is_asked_for_by(page) for form in session.login_forms)
        )

    @cached_property
    def _cache(self) -> Cache:
        from scraper.web.cache import Cache

        cache = Cache(self.run.folder / "cache.sqlite", self._codec)
        self._opened.callback(cache.close)
        return cache

    @cached_property
    def _identity(self) -> list[Any]:
        """The args that the login reads, and the hooks, since another user is shown other pages."""
        hooks = filter(None, (*self.settings.middleware, self.settings.transport))
        options = [(each.hook.name, each.bound(self.run).keywords) for each in hooks]
        login, args = self.settings.login, self.run.args
        return [*(args.get(key) for key in sorted(login.place.live if login else ())), *options]

    def _read_proxies(self) -> list[Proxy]:
        from scraper.web.proxy_lists import proxies_in, with_login
        from scraper.web.proxy_variables import ProxyVariables

        settings, args, vault = self.settings, self.run.args, self.run.vault
        if settings.proxies is None:
            ProxyVariables()  # A bad value refuses the run now, before anything is stored.
            return []
        proxies = []
        for given in settings.proxies:
            value = given(args)
            for each in value if isinstance(value, list) else [value]:
                text = vault.reveal(_with_login_escaped(each) if isinstance(each, Secret) else each)
                proxies += proxies_in(text, str(given.term.span), isinstance(each, Secret))
        if not proxies:
            raise Refused("`proxies` has no proxy in it, and no request may go out without one")
        if settings.proxy_auth:
            proxies = with_login(
                proxies, *(vault.reveal(each(args)) for each in settings.proxy_auth)
            )
        return proxies


async def _send_unless_blocked(
    send: Send, is_blocked: Callable[[Page], bool], request: Request
) -> Page:
    try:
        page = await send(request)
    except BadStatus as failure:
        with suppress(Failure):  # The condition may expect what only a good page has.
            failure.is_refusal |= is_blocked(failure.page)
        raise
    if page.status != HTTPStatus.NOT_MODIFIED and is_blocked(page):
        raise blocked(request.url, page)
    return page


async def _send_telling_logout_from_ban(
    send: Send, is_logged_out: Callable[[Page], bool], request: Request
) -> Page:
    """A 403 that calls for a login is not waited out."""
    try:
        return await send(request)
    except BadStatus as failure:
        if failure.page.status == HTTPStatus.FORBIDDEN and is_logged_out(failure.page):
            failure.is_refusal = False
        raise


def _with_login_escaped(url: Secret) -> Secret:
    """In `http://${env.USER}:${env.PASSWORD}@host`, the values may hold any character."""
    ats = [n for n, part in enumerate(url.parts) if isinstance(part, str) and "@" in part]
    escaped = (
        part if isinstance(part, str) else replace(part, percent_encodings=1)
        for part in url.parts[: max(ats, default=0)]
    )
    return Secret((*escaped, *url.parts[max(ats, default=0) :]))
