"""`schema` fields."""

import gzip
import json
import re

import pytest

from scraper import Spec
from scraper.extraction.records import Selector
from scraper.extraction.schema_org.blocks import json_ld_texts
from tests.extraction.support import page, public
from tests.support import run, spec_text

pytestmark = pytest.mark.usefixtures("folder")

PRODUCT = "{name: str, brand: str, image: url, offers: [{price: float}]}"
KETTLE = {"name": "Kettle & Co", "brand": "Acme", "offers": [{"price": 1299.5}]}
SYNTAXES = {
    "JSON-LD": """<script type="application/ld+json">{"@context": "https://schema.org", "@graph": [
        {"@type": ["Vehicle"], "name": "Kettle &amp; Co", "brand": {"@id": "#acme"},
         "image": [{"@type": "ImageObject", "url": "k.png"}, "x.png"],
         "offers": {"price": "1299.50"}},
        {"@id": "#acme", "@type": "Brand", "name": {"@value": "Acme"}}]}</script>""",
    "prefixed JSON-LD": """<script type="application/ld+json">{
        "@context": {"s": "http://schema.org/"},
        "type": "s:Product", "s:name": "Kettle & Co", "schema:brand": "Acme", "IMAGE": "/k.png",
        "http://schema.org/offers": {"@list": [{"price": "$1,299.50"}]}}</script>""",
    "microdata": """<html lang=de><div itemscope itemtype="http://schema.org/Car" itemref="far">
        <p itemprop=brand itemscope><b itemprop=name>Acme</b></p><img itemprop=image src=k.png>
        <a itemprop=name href=/kettle>Kettle &amp; Co</a></div>
        <div id=far><p itemprop=offers itemscope><b itemprop=price>1.299,50 €</b></div>""",
    "RDFa": """<div vocab="https://schema.org/" typeof=Product><h1 property="og:title">No</h1>
        <p property=brand typeof=Brand><b property=name>Acme</b></p><img property=image src=k.png>
        <h2 property=name>Kettle &amp; Co</h2>
        <div rel=offers><p typeof=Offer><b property=price content=1299.5>dear</b></div></div>""",
}


def ld(*values):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in values)
    return "".join(f'<script type="application/ld+json">{text}</script>' for text in texts)


def product(**properties):
    return {"@type": "Product", **properties}


@pytest.fixture
def get(site):
    """A field's value, or else its failure as `kind: message`."""

    def get(body, options, beside=""):
        site.pages["/"] = body
        nodes = f"- fetch: {site.url}/\n- extract:\n    x: {options}\n  {beside}\n- write: o.jsonl"
        nodes += "\n  from: ${items}" * bool(beside)
        outcome = run(nodes)
        if outcome.failures:
            return f"{outcome.failures[0].kind}: {outcome.failures[0].examples[0].message}"
        values = [row["x"] for row in outcome.rows["o.jsonl"]]
        return values if beside else values[0]

    return get


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_each_syntax_gives_the_same_record(get, site, syntax):
    found = get(SYNTAXES[syntax], f"{{schema: Product, as: {PRODUCT}}}")
    assert found == {**KETTLE, "image": f"{site.url}/k.png"}


@pytest.mark.parametrize(
    ("shape", "written", "wanted"),
    [
        ("[str]", "a", ["a"]),
        ("[str]", ["a", None, "", {"name": "b"}, {"text": "c"}], ["a", "b", "c"]),
        ("str", ["", "a", "b"], "a"),
        ("str?", [], None),
        ("str?", {"@id": "#nowhere"}, None),
        ("str", {"@id": "https://a.example/b"}, "https://a.example/b"),
        ("str", " It&#39;s &amp;amp; ?a=1&copy=2 ", "It's & ?a=1&copy=2"),
        ("{name: str}", "Jane", {"name": "Jane"}),
        ("map[int]", {"@type": "Thing", "a": "1", "b": [2, 3]}, {"a": 1, "b": 2}),
        ("json", {"a": ["&lt;", 1.5], "@id": "x"}, {"a": ["<", 1.5], "@id": "x"}),
        ("int", "4 servings", 4),
        ("float", "1.299", 1.299),
        ("float?", "", None),
        ("bool", "https://schema.org/True", True),
        ("date", "March 3, 2024", "2024-03-03"),
        ("duration", "PT1H30M", 5400),
    ],
)
def test_the_shape_rules(get, shape, written, wanted):
    shape = shape if shape[0] in "[{" else f'"{shape}"'
    found = get(ld(product(color=written)), f"{{schema: Product, as: {{color: {shape}}}}}")
    assert found == {"color": wanted}


@pytest.mark.parametrize(
    ("shape", "written", "message"),
    [
        (
            "[{price: float}]",
            [{"price": 1}, {"price": "Ask"}],
            "`color[1].price`: cannot read 'Ask'",
        ),
        ("{price: float}", {"lowPrice": 1}, "`color.price`: the item has no such property"),
        ('"str?"', {"streetAddress": "1 Way"}, "expected str, got an item with 'streetAddress'"),
        ('{streetAddress: "str?"}', "1 Way", "expected an item with properties, got '1 Way'"),
        ("duration", 30, "cannot read '30' as duration"),
    ],
)
def test_what_does_not_fit_fails_with_its_place(get, shape, written, message):
    found = get(ld(product(color=written)), f"{{schema: Product, as: {{color: {shape}}}}}")
    assert found.startswith("convert: field `x` (`Product`): ") and message in found


def test_a_number_as_text_keeps_its_digits_and_an_older_property_serves(get):
    block = '{"@type": "Recipe", "version": 1.10, "size": 2.5, "ingredients": "salt"}'
    found = get(
        ld(block), "{schema: HowTo, as: {version: str, size: float, recipeIngredient: [str]}}"
    )
    assert found == {"version": "1.10", "size": 2.5, "recipeIngredient": ["salt"]}


@pytest.mark.parametrize(
    "block",
    [
        '/*<![CDATA[*/ {"@type": "Product", "name": "Tea"} /*]]>*/',
        '<![CDATA[{"@type": "Product", "name": "Tea"}]]>',
        '<!-- {"@type": "Product", "name": "Tea",}; -->',
        '{"@type": "WebSite"}, {"@type": "Product", "about": "a\nb\\\'", "name": "Tea"}',
        "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;Tea&quot;}",
    ],
)
def test_sloppy_blocks_are_read_and_a_broken_one_costs_only_itself(get, block):
    assert (
        get(ld('{"name": "The "best""}', "[" * 500, "", "7", block), "{schema: Product}") == "Tea"
    )


def test_a_missing_item_names_what_the_page_has_and_the_block_that_is_broken(get):
    body = ld({"@type": "WebSite"}, '{"@type": "Product" "name": "Tea"}')
    found = get(body, "{schema: Product}")
    assert found.startswith("missing: ") and "only WebSite; JSON-LD block 2: " in found
    assert "line 1, column 21" in found
    assert get(body, "{schema: Product, optional: true}") is None


def test_the_main_item_wins_over_a_nested_one_in_any_syntax(get):
    listed = ld({"@type": "ItemList", "itemListElement": [product(name="Other")]})
    assert get(listed + ld({"mainEntity": product(name="Main")}), "{schema: Product}") == "Main"
    assert get(listed + SYNTAXES["microdata"], "{schema: Product}") == "Kettle & Co"
    assert get(listed, "{schema: Product}") == "Other"


def test_all_gives_each_item_once_and_keeps_those_that_only_share_an_id(get):
    first, second = ({"@id": "#p", **product(name=name)} for name in ("Kettle & Co", "Mug"))
    body = ld(first, {"@id": "#p", "@type": "Product", "sku": "7"}, second, product(name="Mug"))
    found = get(body + SYNTAXES["RDFa"], "{schema: Product, all: true}")
    assert found == ["Kettle & Co", "Mug", "Mug"]
    assert get(body, "{schema: Product, as: {sku: int}}") == {"sku": 7}


def test_under_rows_each_row_has_its_own_item(get):
    row = "<li itemscope itemtype=https://schema.org/Bakery><b itemprop=name>{}</b>"
    body = row.format("A") + row.format("B") + "<li>" + ld({"@type": "Store", "name": "C"})
    assert get(body, "{schema: LocalBusiness}", "rows: li") == ["A", "B", "C"]


def test_other_vocabularies_are_not_taken_for_schema_org(get):
    body = """<p vocab="http://xmlns.com/foaf/0.1/" typeof=Person><b property=name>A</b></p>
        <p itemscope itemtype=http://a.example/Person><b itemprop=name>B</b></p>"""
    assert get(body, "{schema: Person, optional: true}") is None
    assert get(body, "{schema: 'http://a.example/Person'}") == "B"


def test_references_cannot_multiply_without_end(get, monkeypatch):
    monkeypatch.setattr("scraper.extraction.schema_org.shaping.MAX_VALUES", 10_000)
    body = ld({"@id": "a", **product(hasPart=[{"@id": "a"}] * 100)})
    shape = "{hasPart: [{hasPart: [{hasPart: [{}]}]}]}"
    assert get(body, f"{{schema: Product, as: {shape}}}").startswith("overrun: ")
    cycle = """<p itemscope itemtype=https://schema.org/Product itemref=a></p>
        <p id=a itemprop=x itemscope itemref=b></p><p id=b itemprop=y itemscope itemref=a></p>"""
    assert get(cycle, "{schema: Product, as: json}").startswith("overrun: ")


@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "<!-- {} -->",
        "<script>document.write('{}')</script>",
        "<TEXTAREA>{}</TEXTAREA>",
        "<template>{}</template>",
        "<a title='{}'>",
        "<iframe srcdoc='<p>{}'></iframe>",
        "<a title='<!--'>{}",
        "<p>application/ld+json</p>{}",
    ],
)
def test_blocks_cut_from_the_source_are_those_of_the_tree(around):
    found = page(around.format(ld("1")) + ld('"é</b>\r\n"'))
    scripts = Selector("script[type]").matches(found)
    assert json_ld_texts(found, None) == [each.text() for each in scripts]


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ("{schema: Recipie}", "bad-value", "did you mean `Recipe`?"),
        ("{schema: localbusiness}", "bad-value", "did you mean `LocalBusiness`?"),
        ("{schema: Offer, as: {prise: 'float?'}}", "unknown-property", "did you mean `price`?"),
        ("{schema: Offer, css: p}", "bad-field", "`schema` goes only with"),
        ("{schema: Offer, as: [str]}", "bad-field", "`all: true`"),
    ],
)
def test_the_checker_finds_mistakes(options, code, text):
    nodes = f"- fetch: http://a.example/\n- extract:\n    x: {options}\n- log: ${{item}}"
    (found,) = Spec.parse(spec_text(nodes)).diagnostics
    assert found.code == code and text in f"{found.message} {found.hint}"


def test_real_recipe_pages(site):
    paths = sorted(public("recipes").rglob("*.html.gz"))
    for number, path in enumerate(paths):
        site.pages[f"/{number}"] = gzip.decompress(path.read_bytes()).decode(errors="replace")
    outcome = run(f"""
        - each: ${{range({len(paths)})}}
          put: n
        - fetch: {site.url}/${{n}}
        - extract:
            name: {{schema: Recipe, optional: true}}
        - write: o.jsonl
          from: "${{{{n: n, name: item.name}}}}"
        """)
    names = {row["n"]: row["name"] for row in outcome.rows["o.jsonl"] if row["name"]}
    assert len(names) >= 94
    for number, name in names.items():
        recorded = json.loads(paths[number].with_suffix("").with_suffix(".json").read_text())
        assert re.sub(r"\s", "", name) == re.sub(r"\s", "", recorded["title"])
