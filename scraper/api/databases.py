"""For nodes that query databases."""

from scraper.runtime.facts import Queries
from scraper.sql.databases import Databases
from scraper.sql.statement import Statement

__all__ = ["Databases", "Queries", "Statement"]
