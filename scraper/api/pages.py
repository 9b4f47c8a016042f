"""For nodes that select parts of a page."""

from scraper.values import extraction
