"""A request and its policy. The checker loads this module, so it imports nothing slow."""

from collections.abc import Awaitable, Callable, Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from scraper.values.page import Page
from scraper.values.urls import same_site
from scraper.web.rate_limits import effective_status

if TYPE_CHECKING:
    from scraper.web.downloads import Download
    from scraper.web.steps import Browsing

USER_AGENT = "Scraper/0.1"
DEFAULT_SESSION = "default"


@dataclass(frozen=True, slots=True)
class Policy:
    """How carefully a request is made. Times are in seconds, sizes in bytes."""

    robots: bool = True
    retries: int | None = None
    """None means 3, or 0 for a method that is not safe to repeat."""
    timeout: float = 30.0
    """For one attempt, redirects included. Waiting for a turn does not count."""
    max_size: int = 64_000_000
    delay: float = 0.0
    """The least time since the start of the host's previous request."""
    per_host: int | None = None
    """Requests in flight to one host. None adapts it to how the host copes."""
    user_agent: str = USER_AGENT
    patience: float = 900.0
    """How long to wait for a host that fails even on pages that worked. 0 for no breaker."""


@dataclass(slots=True)
class Request:
    url: str
    """Absolute and in WHATWG form."""
    policy: Policy
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    allow: Container[int] = ()
    """Statuses that are returned as a page, instead of being failed, retried or followed."""
    public_only: bool = False
    """Refuse private addresses from the first hop, not only after a public one."""
    on_redirect: Callable[[str, bool], None] | None = None
    """Called with each next URL, and whether all redirects so far were permanent. It may raise."""
    secret_headers: Collection[str] = ()
    """Lower-case names that stay with the first origin, as Authorization and Cookie do."""
    own_headers: Container[str] = ()
    """Lower-case names that a login's headers do not replace."""
    is_foreign: bool = False
    """A link has led to another site, which is not to see the login."""
    has_secret_body: bool = False
    """Then a redirect may not take the body to another origin."""
    session: str = DEFAULT_SESSION
    follows_refresh: bool = True
    sink: "Download | None" = None
    """Takes the body, of which the page then has only the start. `timeout` bounds a stall."""
    is_subresource: bool = False
    """Asked for by a page that is being rendered."""
    is_counted: bool = True
    """Whether it counts towards `max_requests`, unless it is a subresource."""
    is_probe: bool = False
    """It is sent only to learn whether the host answers."""
    may_act: bool = False
    """Even as a GET it may do something, so it must never be sent again as a probe."""
    serial: int = 0
    """The client sets this to the number of the last exchange that it made for the request."""
    with_cookies: bool = True
    """Whether the jar's cookies are sent."""
    on_turn: Callable[[], None] | None = None
    """Called when the request gets its turn at the host. If it raises, nothing is sent."""
    is_rendered: bool = False
    """Scripts will see the URL's fragment, so redirects keep it."""
    stays_on_site: bool = False
    """The request follows a link, and its page is of no use if redirects end on another site."""
    form_fields: Mapping[str, object] | None = None
    """The fields of a form that the spec has filled in."""
    browsing: "Browsing | None" = None
    """What to do in the page once it is rendered."""

    def has_left_site(self, reached: str) -> bool:
        return self.stays_on_site and not same_site(reached, self.url)

    def allows(self, status: int, headers: Mapping[str, str]) -> bool:
        """A rate limit needs 429 in `allow`, even if it comes with the status 403."""
        return effective_status(status, headers) in self.allow


class Skipped(Exception):
    """robots.txt forbids the URL."""

    def __init__(self, url: str) -> None:
        super().__init__(f"robots.txt forbids {url}")
        self.url = url


class Postponed(Exception):
    """The request has not failed, but is left for a later run."""


class BudgetSpent(Postponed):
    """The client has made all the requests that it was allowed."""


class HostUnavailable(Postponed):
    """The host has failed for longer than `patience`."""


Send = Callable[[Request], Awaitable[Page]]
