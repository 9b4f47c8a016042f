"""For nodes that select parts of a page."""

from scraper.extraction import records as extraction
from scraper.runtime.counts import CountKey as CountKey

__all__ = ["extraction"]
