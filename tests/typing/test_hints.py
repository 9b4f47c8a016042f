"""A hint leads to a name of the same meaning, or is not given."""

import pytest

from scraper import Spec
from scraper.built_ins import built_ins
from scraper.lang import foreign_names
from tests.functions.support import mistake_in, spec_of
from tests.support import spec_text


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[("strip", "trim"), ("toUpperCase", "upper"), ("startswith", "starts_with")],
        *[("removeprefix", "remove_prefix"), ("DATE_TRUNC", "start_of"), ("initcap", "title")],
        *[("encodeURIComponent", "quote"), ("tojson", "to_json"), ("time_format", "format_time")],
        *[("tirm", "trim"), ("replce", "replace"), ("uniqie", "unique")],
        *[
            (name, None)
            for name in ["sin", "mode", "sha512", "escape", "rate", "isdigit", "zipcode"]
        ],
    ],
)
def test_functions(written, meant):
    assert mistake_in(f"{written}('a')").hint == (meant and f"did you mean `{meant}`?")


@pytest.mark.parametrize(
    "written", ["median", "sqrt", "lstrip", "rsplit", "rfind", "map", "months"]
)
def test_a_likeness_in_spelling_is_no_hint(written):
    hints = [each.hint or "" for each in spec_of(f"{written}([1])").diagnostics]
    alike = ("min", "sort", "trim", "split", "find", "max", "month")
    assert not any(f"mean `{name}`" in hint for name in alike for hint in hints)


@pytest.mark.parametrize(
    ("expression", "hint"),
    [
        ("{max_price: 1}.min_price", None),
        ("{address1: 1}.address2", None),
        ("{latitude: 1}.longitude", None),
        ("{help: 1}.description", None),
        ("{name: 1}.title", None),
        ("{unit_price: 1}.unitPrice", "did you mean `unit_price`?"),
        ("{categories: 1}.category", "did you mean `categories`?"),
        ("now().year", "call it: `year()`"),
        ("[1].length", "call it: `len()`"),
    ],
)
def test_fields(expression, hint):
    assert mistake_in(expression).hint == hint


@pytest.mark.parametrize(
    ("nodes", "hint"),
    [
        ("- raise: x", "did you mean `fail`?"),
        ("- sort: x", "`scraper nodes` lists the kinds"),
        ("- {fetch: 'http://a.example', max_retries: 1}", "did you mean `retries`?"),
        ("- {fetch: 'http://a.example', min_size: 1}", None),
        ("- fetch: http://a.example\n- log: ${page.status_code}", "did you mean `status`?"),
    ],
)
def test_nodes_and_options(nodes, hint):
    assert [each.hint for each in Spec.parse(spec_text(nodes)).diagnostics] == [hint]


def test_the_tables_lead_to_names_that_exist():
    registry = built_ins()
    assert set(filter(str.isidentifier, foreign_names.FUNCTIONS)) <= set(registry.functions)
    assert set(foreign_names.NODES) <= set(registry.nodes)


@pytest.mark.parametrize(
    ("expression", "part_of_hint", "mended"),
    [
        (
            "read_date('3 May 2024').year()",
            "`parse_time()`",
            "read_date('3 May 2024').parse_time().year()",
        ),
        ("first(['a'])?.upper().trim()", "`?.trim(…)`", "first(['a'])?.upper()?.trim()"),
        (
            "[m.a + 1 for m in [{k: 1 for k in ['a']}] if m.a != null]",
            "`for x in […]`",
            "[x + 1 for m in [{k: 1 for k in ['a']}] for x in [m.a] if x != null]",
        ),
        ("first(['a']) or 'b'", "`a ?? b`", "first(['a']) ?? 'b'"),
        (
            "[t.find('a') + '!' for t in ['a'] if t.find('a') != null]",
            "`for x in […]`",
            "[x + '!' for t in ['a'] for x in [t.find('a')] if x != null]",
        ),
        (
            "[first(r).a for r in [[{a: 1}]] if first(r) != null]",
            "`for x in […]`",
            "[x.a for r in [[{a: 1}]] for x in [first(r)] if x != null]",
        ),
    ],
)
def test_a_hint_can_be_followed(expression, part_of_hint, mended):
    assert part_of_hint in mistake_in(expression).hint
    assert not spec_of(mended).diagnostics
