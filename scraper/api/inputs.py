"""For nodes that read files and sitemaps."""

from scraper.extraction import sitemaps
from scraper.formats.reading.inputs import Bookmark, Input, matches
from scraper.formats.reading.reader import Bad, Reading, format_to_read

__all__ = ["Bad", "Bookmark", "Input", "Reading", "format_to_read", "matches", "sitemaps"]
