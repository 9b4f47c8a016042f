"""The value that a browser holds for a field as the page wrote it."""

from __future__ import annotations

import re
from datetime import date
from decimal import ROUND_FLOOR, Decimal
from math import isfinite
from typing import TYPE_CHECKING
from unicodedata import bidirectional

from scraper.nodes.form_owners import ancestors

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

SPACE = " \t\n\f\r"

_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,3})?)?"
_MONTH = r"(?P<year>\d{4})-(?P<month>\d\d)"
_DATE = rf"{_MONTH}-(?P<day>\d\d)"
_TIME_FORMATS = {
    "date": _DATE,
    "month": _MONTH,
    "week": r"(?P<year>\d{4})-W(?P<week>\d\d)",
    "time": _TIME,
    "datetime-local": f"{_DATE}[T ]{_TIME}",
}


def attribute(element: LexborNode, name: str) -> str:
    return element.attrs.get(name) or ""


def input_value(control: LexborNode, kind: str) -> str:
    """An `<input>`'s value, by the standard's "value sanitization algorithm" for its `type`."""
    value = attribute(control, "value")
    if kind == "number":
        return "" if _number(control, "value") is None else value
    if kind == "range":
        return _slider_value(control)
    if kind == "color":
        digits = re.fullmatch(r"#((?:[0-9a-f]{3}){1,2})", value.strip(SPACE).lower())
        return "#" + "".join(d * (6 // len(digits[1])) for d in digits[1]) if digits else "#000000"
    if kind in _TIME_FORMATS:
        return _time_value(value, kind)
    value = re.sub("[\r\n]", "", value)
    if kind == "email" and "multiple" in control.attrs:
        return ",".join(each.strip(SPACE) for each in value.split(","))
    return value.strip(SPACE) if kind in ("email", "url") else value


def _number(control: LexborNode, name: str) -> Decimal | None:
    text = attribute(control, name)
    is_number = re.fullmatch(_NUMBER, text, re.ASCII) and isfinite(float(text))
    return Decimal(repr(float(text))) if is_number else None


def _slider_value(control: LexborNode) -> str:
    """The value, or else the middle, at the nearest step between `min` and `max`."""
    value, least, most, step = (_number(control, n) for n in ("value", "min", "max", "step"))
    low = least or Decimal(0)
    high = max(low, Decimal(100) if most is None else most)
    result = (low + high) / 2 if value is None else min(max(value, low), high)
    if attribute(control, "step").lower() != "any":
        step = step if step and step > 0 else Decimal(1)
        base = (value or low) if least is None else least
        steps = ((result - base) / step + Decimal("0.5")).to_integral_value(ROUND_FLOOR)
        nearest = base + steps * step
        fitting = (
            each for each in (nearest, nearest - step, nearest + step) if low <= each <= high
        )
        result = next(fitting, result)
    return f"{result.normalize():f}"


def _time_value(value: str, kind: str) -> str:
    if not (found := re.fullmatch(_TIME_FORMATS[kind], value, re.ASCII)):
        return ""
    parts = {name: int(digits) for name, digits in found.groupdict().items()}
    try:
        if kind == "week":
            date.fromisocalendar(parts["year"], parts["week"], 1)
        elif parts:
            date(parts["year"], parts["month"], parts.get("day", 1))
    except ValueError:
        return ""
    if kind != "datetime-local":
        return value
    # This type alone is sent in its shortest form.
    seconds = value[16:].rstrip("0").rstrip(".") if "." in value else value[16:]
    return f"{value[:10]}T{value[11:16]}{seconds.removesuffix(':00')}"


def direction(control: LexborNode, value: str) -> str:
    for element in (control, *ancestors(control)):
        written = attribute(element, "dir")
        if written.lower() in ("ltr", "rtl"):
            return written
        if written.lower() == "auto":
            classes = map(bidirectional, value if element is control else element.text())
            first = next((each for each in classes if each in ("L", "R", "AL")), "L")
            return "ltr" if first == "L" else "rtl"
    return "ltr"


def selected_values(select: LexborNode) -> list[str]:
    options = [each for each in select.css("option") if _parent_list(each).tag == "select"]
    chosen = [option for option in options if "selected" in option.attrs]
    if "multiple" not in select.attrs:
        is_drop_down = not re.match(r"\s*\+?0*([2-9]|[1-9]\d)", attribute(select, "size"))
        chosen = chosen[-1:] or (list(filter(_is_enabled, options))[:1] if is_drop_down else [])
    return [_option_value(option) for option in chosen if _is_enabled(option)]


def _parent_list(option: LexborNode) -> LexborNode:
    return next(each for each in ancestors(option) if each.tag in ("select", "datalist", "option"))


def _is_enabled(option: LexborNode) -> bool:
    group = next((each for each in ancestors(option) if each.tag == "optgroup"), option)
    return "disabled" not in option.attrs and "disabled" not in group.attrs


def _option_value(option: LexborNode) -> str:
    if "value" in option.attrs:
        return attribute(option, "value")
    text = "".join(
        node.text_content or ""
        for node in option.traverse(include_text=True)
        if node.is_text_node and node.parent and node.parent.tag != "script"
    )
    return re.sub(f"[{SPACE}]+", " ", text).strip(" ")
