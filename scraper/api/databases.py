"""For nodes that query databases."""

from scraper.formats.querying.opening import open_databases
from scraper.formats.querying.statement import Statement
from scraper.runtime.plans import Queries
