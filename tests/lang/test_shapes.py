import pytest

from scraper.lang.reader import read_text
from scraper.lang.shapes import parse_named_shapes, parse_shape
from scraper.values.types import INT, NEVER, Record

NAMED = {"Book": Record({"pages": INT})}


def shape(text):
    found = []
    return parse_shape(read_text(text, "spec", found), NAMED, found), found


def named(text):
    found = []
    return parse_named_shapes(read_text(text, "spec", found), found), found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("url?", "url?"),
        ("json?", "json"),
        ("[str]", "[str]"),
        ("map[ int ]?", "map[int]?"),
        ("'{b: date, \"a b\": [Book?],}'", "{b: date, a b: [{pages: int}?]}"),
        ("b: [time]\nmap: map[bool]", "{b: [time], map: map[bool]}"),
    ],
)
def test_shapes(text, expected):
    parsed, found = shape(text)
    assert (str(parsed), found) == (expected, [])


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("string", "string", "`str`"),
        ("map[flaot]", "flaot", "`float`"),
        ("[book]", "book", "`Book`"),
        ("list[int]", "list", "`[str]`"),
        ("page", "page", "not a shape"),
        ("a: secret", "secret", "not a shape"),
        ("[int, str]", "[int, str]", "exactly one"),
        ("5", "5", "expected a shape"),
        ("int str", "str", "the end"),
        ("map[int", "", "`]`"),
        ("'{a: int, a: str}'", "a", "twice"),
    ],
)
def test_mistakes(text, marked, words):
    parsed, (mistake,) = shape(text)
    assert (parsed, mistake.code, mistake.span.text) == (NEVER, "bad-shape", marked)
    assert words in f"{mistake.message} {mistake.hint}"


@pytest.mark.parametrize("quote", ["", "'"])
def test_depth(quote):
    assert not shape(quote + "[" * 31 + "int" + "]" * 31 + quote)[1]
    assert len(shape(quote + "[" * 32 + "int" + "]" * 32 + quote)[1]) == 1


def test_names_in_any_order_and_chains_of_any_length():
    shapes, found = named("".join(f"T{n}: T{n + 1}\n" for n in range(2000)) + "T2000: int")
    assert (set(shapes.values()), found) == ({INT}, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A: [A]", "contains itself"),
        ("A: {b: B}\nB: [C]\nC: A?", "`A` contains itself, through `C`"),
        ("A: [B]\nB: nope", "no shape `nope`"),
        ("A: [T0]\n" + "".join(f"T{n}: [T{n + 1}]\n" for n in range(50)) + "T50: int", "deep"),
        (
            "A: T0\n"
            + "".join(f"T{n}: {{a: T{n + 1}, b: T{n + 1}}}\n" for n in range(30))
            + "T30: int",
            "10,000 parts",
        ),
    ],
    ids=["itself", "cycle", "unknown", "deep", "wide"],
)
def test_a_bad_named_shape_is_reported_once(text, words):
    shapes, (mistake,) = named(text + "\nGood: int")
    assert (shapes["A"], shapes["Good"]) == (NEVER, INT)
    assert words in mistake.message


def test_names_that_cannot_be_used():
    shapes, found = named("url: int\npage: int\nmy shape: int")
    assert (shapes, [each.span.text for each in found]) == ({}, ["url", "page", "my shape"])
