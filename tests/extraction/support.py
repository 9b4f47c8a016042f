import pytest

from scraper.extraction.records import Field, Selector, extractor
from scraper.values.failures import Failure
from scraper.values.page import Page
from tests.support import SHARED_DATA

URL = "https://shop.example/books/a.html"


def public(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"the public test set {name} is not in {SHARED_DATA}")
    return SHARED_DATA / name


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
