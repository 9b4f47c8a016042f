"""Scraper: a typed workflow language for scraping and data flows.

    outcome = Spec.load("books.yaml").run({"url": "https://books.toscrape.com/"})

Nodes and functions of your own are written against `scraper.api`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Diagnostic": "lang.diagnostics",
    "FailureGroup": "runtime.report",
    "FailureRecord": "runtime.report",
    "Observer": "runtime.config",
    "Outcome": "spec",
    "Refused": "values.failures",
    "Spec": "spec",
    "SpecError": "spec",
    "StorageError": "values.failures",
    "Summary": "runtime.report",
}
__all__ = [
    "Diagnostic",
    "FailureGroup",
    "FailureRecord",
    "Observer",
    "Outcome",
    "Refused",
    "Spec",
    "SpecError",
    "StorageError",
    "Summary",
]


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext scraper`."""
    import_module("scraper.notebook").register(shell)


if TYPE_CHECKING:
    from scraper.lang.diagnostics import Diagnostic
    from scraper.runtime.config import Observer
    from scraper.runtime.report import FailureGroup, FailureRecord, Summary
    from scraper.spec import Outcome, Spec, SpecError
    from scraper.values.failures import Refused, StorageError
else:
    # On first use, so that a command loads only what it needs.
    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'scraper' has no attribute {name!r}")
        return getattr(import_module(f"scraper.{_HOMES[name]}"), name)
