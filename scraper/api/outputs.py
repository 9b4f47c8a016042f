"""For nodes that write rows, or need to know where others do."""

from scraper.formats.layout import layout_for
from scraper.runtime.facts import Destination

__all__ = ["Destination", "layout_for"]
