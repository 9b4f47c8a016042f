"""For nodes that select parts of a page."""

from scraper.runtime.plans import Expectation
from scraper.values import extraction
