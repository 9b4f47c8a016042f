"""For nodes that make requests, and for changing how all requests are made."""

from scraper.runtime.facts import Requests
from scraper.runtime.services.web import Handling, Web
from scraper.typing.hooks import middleware, transport
from scraper.web.failures import RequestFailure
from scraper.web.settings import Policy, Request, Skipped

__all__ = [
    "Handling",
    "Policy",
    "Request",
    "RequestFailure",
    "Requests",
    "Skipped",
    "Web",
    "middleware",
    "transport",
]
