"""For nodes that write rows, or need to know where others do."""

from scraper.formats.address import SCHEMES
from scraper.formats.address import Address as ServerAddress
from scraper.formats.layout import FORMATS, Layout, layout_for
from scraper.runtime.plans import Destination
