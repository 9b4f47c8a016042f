"""For nodes that select parts of a page."""

from scraper.extraction import records as extraction
from scraper.runtime.counts import CountKey, Counts
from scraper.runtime.facts import Expectation
