"""What a browser sends for a form, by the HTML standard's rules for submission."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import urandom
from typing import TYPE_CHECKING, Any
from urllib.parse import quote_plus

from scraper.api import Failure, Page
from scraper.nodes.form_charsets import encoded, label_of
from scraper.nodes.form_owners import CONTROLS, FormOwners, ancestors
from scraper.nodes.form_values import attribute, direction, input_value, selected_values
from scraper.values.conversions import to_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

Entry = tuple[str, str | None]  # None is a file field with no file chosen

_LINE_BREAK = re.compile(r"\r\n?|\n")
_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


@dataclass
class Submission:
    action: str
    """The URL as the page wrote it. Empty stands for the page itself."""
    method: str
    enctype: str
    charset: str
    entries: list[Entry]

    def urlencoded(self) -> str:
        return "&".join(f"{self.escaped(n)}={self.escaped(v or '')}" for n, v in self.entries)

    def escaped(self, text: str) -> str:
        return quote_plus(self._encoded(text), "*").replace("~", "%7E")

    def body(self) -> tuple[str, bytes]:
        """The Content-Type and the body."""
        if self.enctype == "text/plain":
            lines = "".join(f"{name}={value or ''}\r\n" for name, value in self.entries)
            return self.enctype, self._encoded(lines)
        if self.enctype != "multipart/form-data":
            return "application/x-www-form-urlencoded", self.urlencoded().encode()
        boundary, text = f"----{urandom(16).hex()}", ""
        for name, value in self.entries:
            quoted = _LINE_BREAK.sub("\r\n", name).translate(_NAME_ESCAPES)
            file = '; filename=""\nContent-Type: application/octet-stream' if value is None else ""
            text += f'--{boundary}\r\nContent-Disposition: form-data; name="{quoted}"{file}\r\n\r\n'
            text += f"{value or ''}\r\n"
        return f"{self.enctype}; boundary={boundary}", self._encoded(f"{text}--{boundary}--\r\n")

    def _encoded(self, text: str) -> bytes:
        return encoded(_LINE_BREAK.sub("\r\n", text), self.charset)


def submission(page: Page, element: LexborNode, given: dict[str, Any]) -> Submission | None:
    """What is sent for a form, or for a button or other element in it. None if it has no form."""
    owners = FormOwners(page)
    if element.tag != "form":
        # A click on the label or the icon in a button presses that button.
        element = next(filter(_is_submit_button, (element, *ancestors(element))), element)
    form = element if element.tag == "form" else owners.of(element)
    if form is None:
        return None
    controls = [
        control
        for control in page.root.css(CONTROLS)
        if (owner := owners.of(control)) and owner.mem_id == form.mem_id
    ]
    button = element if _is_submit_button(element) else _default_button(controls, given)

    def setting(name: str) -> str:
        is_overruled = button and f"form{name}" in button.attrs
        return (
            attribute(button, f"form{name}") if button and is_overruled else attribute(form, name)
        )

    if setting("method").lower() == "dialog":
        cause = "the form only closes a dialog, and sends nothing"
        raise Failure("convert", f"{page.url}: {cause}", cause=cause)
    charset = _charset(form, page)
    entries = list(_entries(controls, button, charset))
    return Submission(
        setting("action").strip(),
        "POST" if setting("method").lower() == "post" else "GET",
        setting("enctype").lower(),
        charset,
        _overlaid(entries, given, controls),
    )


def _type(control: LexborNode) -> str:
    written = attribute(control, "type").lower()
    if control.tag == "button":
        return written if written in ("reset", "button") else "submit"
    return written if control.tag == "input" else control.tag or ""


def _is_submit_button(element: LexborNode) -> bool:
    return _type(element) in ("submit", "image")


def _is_enabled(control: LexborNode) -> bool:
    inner = control
    for outer in ancestors(control):
        if outer.tag == "fieldset" and "disabled" in outer.attrs:
            legend = next((child for child in outer.iter() if child.tag == "legend"), None)
            if not legend or legend.mem_id != inner.mem_id:
                return False
        inner = outer
    return "disabled" not in control.attrs


def _default_button(controls: list[LexborNode], given: dict[str, Any]) -> LexborNode | None:
    """The button that `form` names, or else the one that Enter presses."""
    buttons = [each for each in controls if _is_submit_button(each) and _is_enabled(each)]
    named = [each for each in buttons if given.get(attribute(each, "name")) is not None]
    exact = [each for each in named if given[attribute(each, "name")] == attribute(each, "value")]
    return next(iter(exact + named + buttons), None)


def _charset(form: LexborNode, page: Page) -> str:
    from w3lib.encoding import resolve_encoding

    labels = attribute(form, "accept-charset").replace(",", " ").split()
    charset = next(filter(None, map(resolve_encoding, labels)), page.encoding)
    return "utf-8" if charset.startswith("utf") or charset == "replacement" else charset


def _entries(
    controls: list[LexborNode], button: LexborNode | None, charset: str
) -> Iterator[Entry]:
    checked = [each for each in controls if _type(each) == "radio" and "checked" in each.attrs]
    radios = {attribute(each, "name"): each.mem_id for each in checked}
    for control in filter(_is_enabled, controls):
        kind, name, value = _type(control), attribute(control, "name"), attribute(control, "value")
        is_pressed = button and control.mem_id == button.mem_id
        if kind == "image" and is_pressed:
            yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name or kind in ("image", "reset", "button"):
            continue
        elif kind == "submit":
            if is_pressed:
                is_unlabelled = control.tag == "input" and "value" not in control.attrs
                yield name, "Submit" if is_unlabelled else value
        elif kind in ("checkbox", "radio"):
            if "checked" in control.attrs and (kind != "radio" or radios[name] == control.mem_id):
                yield name, _ticked_value(control)
        elif kind == "select":
            yield from ((name, each) for each in selected_values(control))
        elif kind == "textarea":
            yield from _with_direction(control, name, control.text())
        elif kind == "file":
            yield name, None
        elif kind == "hidden":
            value = label_of(charset) if name.lower() == "_charset_" else value
            yield from _with_direction(control, name, value)
        else:
            yield from _with_direction(control, name, input_value(control, kind))


def _with_direction(control: LexborNode, name: str, value: str) -> Iterator[Entry]:
    """A text field with `dirname` also sends the direction in which it is written."""
    yield name, value
    if "dirname" in control.attrs:
        yield attribute(control, "dirname"), direction(control, value)


def _ticked_value(control: LexborNode) -> str:
    return attribute(control, "value") if "value" in control.attrs else "on"


def _overlaid(
    entries: list[Entry], given: dict[str, Any], controls: list[LexborNode]
) -> list[Entry]:
    """Each given name takes the place of its first entry. A bool ticks a checkbox, or clears it."""
    boxes = {attribute(c, "name"): _ticked_value(c) for c in controls if _type(c) == "checkbox"}
    unplaced: dict[str, list[Entry]] = {}
    for name, value in given.items():
        if isinstance(value, bool) and name in boxes:
            value = boxes[name] if value else None
        values = value if isinstance(value, list) else [value]
        unplaced[name] = [(name, to_text(each)) for each in values if each is not None]
    result: list[Entry] = []
    for entry in entries:
        result += unplaced.pop(entry[0], []) if entry[0] in given else [entry]
    return result + [entry for added in unplaced.values() for entry in added]
