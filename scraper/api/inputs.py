"""For nodes that read files and sitemaps."""

from scraper.extraction import sitemaps
from scraper.formats.reading.inputs import Bookmark, Input, covers, matches
from scraper.formats.reading.reader import READERS, STDIN, Bad, Reading, format_to_read
