"""RFC 9535 JSONPath, within the limits that the language sets."""

from itertools import islice
from typing import Any

from scraper.api import MAX_ITEMS, Failure, check_items


class JsonPath:
    def __init__(self, text: str) -> None:
        import jsonpath_rfc9535 as library

        self._text, self._error = text, library.JSONPathError
        try:
            self._query = library.compile(text)
        except (library.JSONPathError, RecursionError, OverflowError, ValueError) as error:
            hint = "" if text.startswith("$") else "; it begins with `$`, as in `$.data[*]`"
            raise Failure("convert", f"`{text}` is not a JSONPath: {error}{hint}") from None
        self.is_singular = self._query.singular_query()

    def select(self, document: Any, may_be_absent: bool) -> Any:
        try:
            found = [each.value for each in islice(self._query.finditer(document), MAX_ITEMS + 1)]
        except self._error as error:
            raise Failure("overrun", f"`{self._text}` cannot be applied: {error}") from None
        check_items(len(found))
        if not self.is_singular:
            return found
        if not found and not may_be_absent:
            raise Failure("missing", f"the JSON has nothing at `{self._text}`")
        return found[0] if found else None
