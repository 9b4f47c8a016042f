"""For nodes that query databases."""

from scraper.runtime.facts import Queries
from scraper.sql.statement import Statement

__all__ = ["Queries", "Statement"]
