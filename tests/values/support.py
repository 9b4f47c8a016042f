from pathlib import Path

import pytest

from scraper.values.extraction import Field, Selector, extractor
from scraper.values.failures import Failure
from scraper.values.page import Page

URL = "https://shop.example/books/a.html"
PUBLIC_DATA = Path(__file__).parents[3] / "shared" / "data"


def public(name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public test set {name} is not in {PUBLIC_DATA}")
    return PUBLIC_DATA / name


def page(body, content_type="text/html", **headers):
    body = body.encode() if isinstance(body, str) else body
    return Page(URL, 200, {"content-type": content_type, **headers}, body)


def field(selector=None, **options):
    return Field(Selector(selector) if isinstance(selector, str) else selector, **options)


def get(body, selector=None, **options):
    """The value of a single field."""
    return extractor({"x": field(selector, **options)})(page(body))["x"]


def failure(function, *args, **options):
    with pytest.raises(Failure) as caught:
        function(*args, **options)
    return caught.value
