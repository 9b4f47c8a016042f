"""XML as data: an element is its text, or an object of its `@attributes`, children and `#text`.

A document does not say which children may repeat, so the shape decides what is a list.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scraper.values.conversions import MAX_JSON_DEPTH
from scraper.values.failures import Failure
from scraper.values.types import JSON, ListOf, MapOf, Record, Shape, non_null
from scraper.values.xml_tree import read_xml

_TEXT = "#text"


def parse_xml_data(text: str) -> dict[str, Any]:
    """An object with one member, the root element."""
    opened: list[tuple[dict[str, Any], list[str]]] = [({}, [])]

    def start(name: str, attributes: dict[str, str]) -> None:
        # An element that repeats adds a list as well as an object.
        if len(opened) > MAX_JSON_DEPTH // 2:
            raise Failure("overrun", f"the XML is nested more than {MAX_JSON_DEPTH // 2} deep")
        opened.append(({f"@{key}": value for key, value in attributes.items()}, []))

    def end(name: str) -> None:
        members, texts = opened.pop()
        own_text, parent = "".join(texts).strip(), opened[-1][0]
        if members and own_text:
            members[_TEXT] = own_text
        value = members or own_text
        if name not in parent:
            parent[name] = value
        elif isinstance(parent[name], list):
            parent[name].append(value)
        else:
            parent[name] = [parent[name], value]

    utf8 = text.removeprefix("\ufeff").encode(errors="replace")
    read_xml(utf8, start, end, lambda part: opened[-1][1].append(part))
    return opened[0][0]


def elements_at(document: Any, steps: Sequence[tuple[str, bool]]) -> list[Any]:
    """What a path of names leads to. Each step says whether it looks among all descendants."""
    found = [document]
    for name, descends in steps:
        parents = found
        if descends:
            parents = [*{id(each): each for top in found for each in _descendants(top)}.values()]
        found = [each for parent in parents for each in _as_list(_member(parent, name))]
    return found


def _descendants(element: Any) -> Iterator[dict[str, Any]]:
    waiting = [element]
    while waiting:
        if isinstance(element := waiting.pop(), dict):
            yield element
            waiting += reversed(element.values())
        elif isinstance(element, list):
            waiting += reversed(element)


def _member(element: Any, name: str) -> Any:
    """The children of that name, or else the attribute."""
    if not isinstance(element, dict):
        return element if name == _TEXT else None
    return element[name] if name in element else element.get(f"@{name}")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def fitter(shape: Shape) -> Callable[[Any], Any]:
    """Arranges elements for the shape's converter, and leaves what cannot fit for it to refuse."""
    shape = non_null(shape)
    if shape is JSON:
        return lambda value: value
    if isinstance(shape, ListOf):
        fit = fitter(shape.item)
        return lambda value: list(map(fit, _as_list(value)))
    if isinstance(shape, MapOf):
        fit = fitter(shape.item)
        return lambda value: (
            {name: fit(each) for name, each in value.items()}
            if isinstance(value, dict)
            else {}
            if value == ""
            else value
        )
    if not isinstance(shape, Record):
        return _text
    fields = [(name, fitter(field)) for name, field in shape.fields.items()]
    takes_text = _TEXT in shape.fields

    def fit_record(value: Any) -> Any:
        if not (isinstance(value, dict) or (takes_text and isinstance(value, str))):
            return value
        return {
            name: found for name, fit in fields if (found := fit(_member(value, name))) is not None
        }

    return fit_record


def _text(value: Any) -> Any:
    if isinstance(value, dict) and all(name[0] in "@#" for name in value):
        return value.get(_TEXT, "")
    return value
