"""Sending a page's form."""

from dataclasses import dataclass, replace
from typing import Any

from scraper.api import (
    PAGE,
    SECRET,
    STOP,
    Failure,
    Flow,
    Key,
    Page,
    Scope,
    Step,
    Template,
    node,
    option,
)
from scraper.nodes.credentials import revealed
from scraper.nodes.html_forms import Submission, submission
from scraper.nodes.http import parameters
from scraper.nodes.requests import Payload, RequestMaker, web_url
from scraper.nodes.selecting import Selector
from scraper.nodes.steps import PageOptions, sender
from scraper.runtime.services.web import Web
from scraper.values.urls import origin, without_fragment
from scraper.web.settings import Request


@node(
    fails={"http", "network", "overrun", "convert", "missing"},
    example="- fetch: ${url}\n- submit: form\n  form: {q: tea}\n- log: ${page.url}",
)
@dataclass(frozen=True)
class Submit(PageOptions):
    """Send a page's form as a browser would, with the fields in `form` over its own.

    Select the form, or the button to press. In `form`, null leaves a field out, a list repeats it,
    and `true` ticks a checkbox.
    """

    submit: Selector
    from_: Template = option(written="${page}", help="The page that has the form.")
    put: Key = option("page", help="The key for the page that answers.")

    def check(self, scope: Scope) -> Step:
        source, query = scope.expr(self.from_, PAGE), self.submit.query
        assert query
        if self.json:
            scope.error("bad-value", "a form is not sent as JSON: use `fetch`", self.json)
        if self.body:
            scope.error("bad-value", "a form makes its own body: use `fetch`", self.body)
        fields = parameters(scope, self.form, "form") if self.form else None
        is_secret = bool(fields and fields.type.holds(SECRET))
        options = replace(self.rendering_if_needed(), form=None, json=None, body=None)
        maker = RequestMaker(scope, options, None)
        get_page = sender(scope, self, maker)
        put = scope.bind(self.put, PAGE)

        async def step(flow: Flow) -> Any:
            page, vault = source(flow.map), flow.run.vault
            given = revealed(fields(flow.map), vault) if fields else {}
            element = query.first(page)
            if (
                element is None
                or isinstance(element, str)
                or not (form := submission(page, element, given))
            ):
                cause = f"no form matches `{query.text}`"
                raise Failure("missing", f"{page.url}: {cause}", cause=cause)
            for value in given.values() if is_secret else ():
                if isinstance(value, str) and not value.isascii() and vault.mask(value) != value:
                    vault.learn(form.escaped(value))  # as the page's charset spells it
            request = _request(flow, maker, page, form, self.method or form.method)
            request.has_secret_body, request.form_fields = is_secret, given
            if (answer := await get_page(flow, request)) is None:
                return STOP
            flow.map[put] = answer
            return None

        return step


def _request(flow: Flow, maker: RequestMaker, page: Page, form: Submission, method: str) -> Request:
    here = Web.of(flow.run).true_urls.get(page, page.url)
    action = web_url((page.resolve(form.action) or form.action) if form.action else here)
    # Many sites take a form only from their own pages. Another origin is not told the path.
    is_own = origin(action) == origin(here)
    path = "/" + (without_fragment(here).split("/", 3)[3] if is_own else "")
    headers, body = {"Referer": origin(here) + path}, None
    if method in ("GET", "HEAD"):
        action = web_url(f"?{form.urlencoded()}", action)
    else:
        headers["Content-Type"], body = form.body()
        headers["Origin"] = origin(here)
    return maker.make(flow, action, Payload(method, headers, body))
