"""For nodes that query databases."""

from scraper.runtime.facts import Queries
from scraper.sql.opening import open_databases
from scraper.sql.statement import Statement

__all__ = ["Queries", "Statement", "open_databases"]
