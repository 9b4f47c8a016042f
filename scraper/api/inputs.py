"""For nodes that read files and sitemaps."""

from scraper.formats.reading.inputs import Bookmark, Input, covers, matches
from scraper.formats.reading.reader import READERS, STDIN, Bad, Reading, format_to_read
from scraper.values import sitemaps
