"""Loads the drivers when a run begins, so that the checker does without them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scraper.sql.databases import Databases
    from scraper.values.secrets import Vault


def open_databases(vault: Vault) -> Databases:
    from scraper.sql.databases import Databases

    return Databases(vault)
