"""For nodes that make requests."""

from scraper.runtime.http import Freshness, Handling, HttpSettings, Web
from scraper.runtime.plans import Expectation, Requests
from scraper.web.settings import Policy, Request, Skipped
