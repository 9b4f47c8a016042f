"""For nodes that write rows, or need to know where others do."""

from scraper.formats.layout import FORMATS, Layout, layout_for
from scraper.outputs.address import SCHEMES, DatabaseUrl
from scraper.runtime.facts import Destination
