"""Slow libraries, each imported when it is first read as an attribute of this module.

`lazy.ada_url.join_url(...)` keeps the import out of start-up, and costs a hot path only two
attribute reads, which is much less than an import statement in the function.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "ada_url",
    "babel",
    "ctypes",
    "decimal",
    "document",
    "encoding",
    "etree",
    "lexbor",
    "orjson",
]

if TYPE_CHECKING:
    import ctypes
    import decimal

    import ada_url
    import babel
    import orjson
    from lxml import etree
    from selectolax import lexbor
    from w3lib import encoding

    from scraper.values import document
else:
    _SUBMODULES = {
        "document": "scraper.values.document",
        "encoding": "w3lib.encoding",
        "etree": "lxml.etree",
        "lexbor": "selectolax.lexbor",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        module = globals()[name] = import_module(_SUBMODULES.get(name, name))
        return module
