"""The options that select parts of a page."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from scraper.api import PAGE, STR, Form, Page, Scope, Template, option
from scraper.extraction import records as extraction
from scraper.lang.diagnostics import Diagnostic
from scraper.typing.options import form_of, parsed
from scraper.values.fragments import Fragment
from scraper.values.types import Atom, Nullable, Type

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

_HEADING = {"type": ["string", "number"], "minLength": 1}


def _read_headings(tree: Any, reading: Any) -> tuple[str, ...]:
    return tuple(_as_written(each) for each in getattr(tree, "items", [tree]))


def _as_written(scalar: Any) -> str:
    """YAML would make `2.5` of the heading `2.50`. A number from the args has only its value."""
    has_own_text = not isinstance(scalar.value, str) and "${" not in scalar.span.text
    return str(scalar.span.text if has_own_text else scalar.value)


Headings = Annotated[
    tuple[str, ...],
    Form(
        "text | [text]",
        {
            **_HEADING,
            "type": ["string", "number", "array"],
            "items": _HEADING,
            "minItems": 1,
            "title": "a heading, or a list of headings from the top down",
        },
        _read_headings,
    ),
]

# Only an element can be read as Markdown, so only a field has this shape.
MARKDOWN = Atom("markdown")
_SHAPE = form_of(Type)


def _read_field_shape(tree: Any, reading: Any) -> Any:
    own = {"markdown": MARKDOWN, "markdown?": Nullable(MARKDOWN)}
    is_own = getattr(tree, "value", None) in own and "markdown" not in reading.types
    return own[tree.value] if is_own else _SHAPE.read(tree, reading)


FieldShape = Annotated[Type, Form(_SHAPE.name, _SHAPE.schema, _read_field_shape)]


def page_from(scope: Scope, template: Template) -> Callable[[dict[str, Any]], Page]:
    """The page of a `from` option. A text is read as HTML that came with `page`."""
    source = scope.expr(template, PAGE, STR)
    if source.type is not STR:
        return source
    if scope.type_of("page") is not PAGE:
        return lambda values: Fragment(source(values), None)
    origin = scope.key("page")
    return lambda values: Fragment(source(values), origin(values))
