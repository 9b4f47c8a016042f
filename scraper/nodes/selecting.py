"""The options that select parts of a page."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from scraper.api import Form, option
from scraper.extraction import records as extraction
from scraper.lang.diagnostics import Diagnostic
from scraper.typing.options import form_of, parsed

_CSS = parsed("selector", extraction.Selector, "*")
Css = Annotated[extraction.Selector, _CSS]
XPath = Annotated[extraction.XPath, parsed("selector", extraction.XPath, "//*")]


@dataclass(frozen=True)
class Selection:
    css: Css | None = option(None, help="A CSS selector; it may end in `::text` or `::attr(name)`.")
    xpath: XPath | None = option(None, help="An XPath 1.0 expression.")

    @property
    def query(self) -> extraction.Selector | extraction.XPath | None:
        return self.css or self.xpath


def selector_or(declared: type[Selection], needs_query: bool) -> Form:
    """A CSS selector alone, or a mapping of the options that `declared` has."""
    mapping = form_of(declared)

    def read(tree: Any, reading: Any) -> Selection:
        if not hasattr(tree, "values"):
            if not needs_query and re.fullmatch(r"\$\{.*\}", str(tree.value)):
                message = "a field is a selector, not a template"
                hint = 'add the value afterwards, as in `from: "${{**item, url: url}}"` on `write`'
                reading.found.append(Diagnostic("bad-selector", message, tree.span, hint))
                return declared(css=extraction.Selector("*"))
            return declared(css=_CSS.read(tree, reading))
        selection: Selection = mapping.read(tree, reading)
        is_misspelt = not tree.values.keys() <= mapping.schema["properties"].keys()
        if (selection.css and selection.xpath) or (needs_query and not selection.query):
            if not is_misspelt:
                message = "give one of `css` and `xpath`"
                reading.found.append(Diagnostic("bad-selector", message, tree.span))
            return declared(css=extraction.Selector("*"))
        return selection

    schema = {**mapping.schema, "type": ["string", "object"], "title": "a selector or a mapping"}
    return Form("selector", schema, read)


Selector = Annotated[Selection, selector_or(Selection, needs_query=True)]
