"""For nodes that select parts of a page."""

from scraper.extraction import records as extraction

__all__ = ["extraction"]
