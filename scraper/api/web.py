"""For nodes that make requests."""

from scraper.runtime.flow import Link
from scraper.runtime.http import Freshness, Handling, HttpSettings, Web
from scraper.runtime.plans import Expectation, Requests
from scraper.web.failures import RequestFailure
from scraper.web.settings import Policy, Request, Skipped
