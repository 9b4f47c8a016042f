"""Slow libraries, each imported when it is first read as an attribute of this module.

`lazy.ada_url.join_url(...)` keeps the import out of start-up, and costs a hot path two attribute
reads where an import statement in the function would cost ten times that.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ada_url", "decimal", "encoding", "lexbor", "orjson"]

if TYPE_CHECKING:
    import decimal

    import ada_url
    import orjson
    from selectolax import lexbor
    from w3lib import encoding
else:
    _MODULES = {
        "ada_url": "ada_url",
        "decimal": "decimal",
        "encoding": "w3lib.encoding",
        "lexbor": "selectolax.lexbor",
        "orjson": "orjson",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(name)
        module = globals()[name] = import_module(_MODULES[name])
        return module
