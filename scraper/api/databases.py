"""For nodes that query databases."""

from scraper.formats.querying.statement import Statement, open_databases
from scraper.runtime.plans import Queries
