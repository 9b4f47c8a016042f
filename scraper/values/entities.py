"""HTML's entities, in text that is no markup."""

import re

_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")


def unescaped(text: str) -> str:
    """Only entities with their `;` count, since `&copy=1` may well be a part of a URL."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    import html
    import html.entities

    written = entity[0]
    if written[1] == "#":
        return html.unescape(written)
    return html.entities.html5.get(written[1:], written)
