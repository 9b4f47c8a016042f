"""For nodes that make requests."""

from scraper.runtime.context import Link
from scraper.runtime.facts import Expectation, Requests
from scraper.runtime.services.web import Freshness, Handling, HttpSettings, Web
from scraper.web.failures import RequestFailure
from scraper.web.settings import Policy, Request, Skipped
