import json
from pathlib import Path

import httpx
import pytest

from scraper import Spec
from scraper.learning.examples import Wanted
from scraper.learning.learner import Example, NotLearnt, learn
from scraper.values.page import Page
from tests.support import SHARED_DATA, cli, needs_shared_data, read_jsonl, require

URL = "https://shop.example/"
HTML = {"content-type": "text/html; charset=utf-8"}
PYTHON = Path("/usr/share/doc/python3.11/html")
POSTGRES = Path("/usr/share/doc/postgresql-doc-15/html")

pytestmark = pytest.mark.usefixtures("folder")


def example(html, **values):
    wanted = {name: Wanted.parse(name, typed) for name, typed in values.items()}
    return Example(Page(URL, 200, HTML, html.encode()), wanted)


def spec_for(html, *others, rows=False, **values):
    return learn([example(html, **values), *map(example, others)], rows=rows).text


def rows_from(spec, html, **more):
    """Runs the spec on a site that has this page at its root."""

    def answer(request):
        text = {"": html, **more}.get(request.url.path[1:])
        return httpx.Response(200 if text else 404, text=text or "", headers=HTML)

    to_file = Spec.parse(spec.replace('write: "-"', "write: out.jsonl") + "http: {delay: 0s}\n")
    assert to_file.diagnostics == []
    to_file.run(transport=httpx.MockTransport(answer))
    return read_jsonl("out.jsonl")


@pytest.mark.parametrize(
    ("html", "typed", "field"),
    [
        ("<p class=cost>1.024,90 €", "1024.90", "{css: .cost, as: float}"),
        ("<p class=cost>$24.00", "24", "{css: .cost, as: float}"),
        ("<p class=cost><del>$30</del> $24", "24", '{css: ".cost::text", as: int}'),
        ("<p class=stock>In stock (22 left)", "22", "{css: .stock, as: int}"),
        ("<p class=size>3 of 12 boxes", "12", r"{css: .size, regex: '(\d[\d,]*) boxes', as: int}"),
        ("<p class=code>0071", "0071", ".code"),
        ("<p class=code>71", '"71"', ".code"),
        ("<p class=day>3 March 2024", "2024-03-03", "{css: .day, as: date}"),
        ("<p class=day>03/04/2024", "2024-04-03", '{css: .day, as: date, format: "%d/%m/%Y"}'),
        ("<p class=wait>1 hour 30 minutes", "1h30m", "{css: .wait, as: duration}"),
        ("<img class=cover src=a/b.jpg>", URL + "a/b.jpg", "{css: .cover, as: url}"),
        ("<h1>It\u2019s  tea</h1>", "IT'S TEA", "h1"),
        ("<h1>Tea<a class=anchor>#</a></h1>", "Tea", "{css: h1, drop: .anchor}"),
        ("<p class=by>By Ada Lovelace", "Ada Lovelace", "{css: .by, regex: By (.+)}"),
        ("<table><tr><th>Tax<td>a<tr><th>No<td>b</table>", "b", '{label: "No"}'),
        ("<ul><li>Colour: red<li>Size: large</ul>", "large", "{label: Size}"),
        ("<p class=tags>a, b, c", '["a", "b"]', r"{css: .tags, regex: '[^,\s][^,]*', all: true}"),
        ("<ol class=n><li>1<li>2.5<li>3</ol>", "[1, 2.5]", "{css: .n li, as: float, all: true}"),
    ],
)
def test_the_field_that_is_written(html, typed, field):
    assert f"        value: {field}\n" in spec_for(html, value=typed)


def test_a_list_goes_on_in_other_groups_and_not_into_another_list():
    page = """<nav><ul><li>Home</ul></nav><div class=card>
        <div class=parts><ul><li>a<li>b</ul><h4>More</h4><ul><li>c</ul></div>
        <div class=steps><ul><li>x<li>y</ul></div></div>"""
    assert rows_from(spec_for(page, all='["a", "b"]'), page) == [{"all": ["a", "b", "c"]}]


def product(name, price, colours, printed):
    data = {"@type": "Product", "keywords": name, "name": name, "offers": {"price": price}}
    script = json.dumps(data | {"color": colours})
    items = "".join(f"<li>{each}" for each in printed)
    return f"""<script type="application/ld+json">{script}</script>
        <div class=css-1x2y3z>{name}</div><div>${price}</div><div class=shades><ul>{items}</ul>"""


def test_schema_org_data_is_used_only_where_it_agrees_with_the_page():
    page = product("Tea", 3.5, ["red", "tan", "BLU-1"], ["red", "tan", "blue"])
    spec = spec_for(page, title="Tea", price="3.50", colours='["red", "tan"]')
    assert "product: {schema: Product, as: {name: str, offers: {price: float}}}" in spec
    rows = rows_from(spec, product("Mug", 8, ["GRN-2"], ["green"]))
    assert rows == [{"title": "Mug", "price": 8.0, "colours": ["green"]}]


def test_a_property_may_be_wanted_whole_and_in_part_or_be_absent():
    def page(**more):
        data = {"@type": "Book", "name": "Emma", **more}
        return f'<script type="application/ld+json">{json.dumps(data)}</script>'

    first = page(author={"name": "Jane", "url": URL + "jane"}, isbn="0-14")
    spec = spec_for(first, page(), author="Jane", link=URL + "jane", isbn="0-14", book="Emma")
    assert rows_from(spec, first) == [
        {"author": "Jane", "link": URL + "jane", "isbn": "0-14", "book": "Emma"}
    ]
    assert rows_from(spec, page()) == [{"author": None, "link": None, "isbn": None, "book": "Emma"}]


def test_the_values_of_a_second_page_settle_which_element_is_meant():
    page = "<p class=price>{}</p><p class=now>{}</p>"
    examples = [example(page.format(5, 5), price="5"), example(page.format(9, 7.5), price="7.5")]
    assert "price: {css: .now, as: float}" in learn(examples).text


def test_a_value_that_another_page_lacks_is_optional_and_noted():
    learnt = learn([example("<h1>a</h1><p class=badge>New", badge="New"), example("<h1>b</h1>")])
    assert "badge: {css: .badge, optional: true}" in learnt.text
    assert learnt.doubts == ["`badge` has no value on 1 of 2 pages, so it may be empty"]


def test_a_position_is_noted():
    assert "no steady name" in learn([example("<p>a<p>b<p>c", x="b")]).doubts[0]


@pytest.mark.parametrize(
    "pager",
    [
        "<a rel=next href={}>x</a>",
        "<a href=/>Previous</a><a href={}>Next page</a><a href=/last>»</a>",
        "<ul><li class=pager-next><a href={}>x</a></ul>",
        "<span class=current>1</span><a href={}>2</a><a href=/three>3</a>",
    ],
)
def test_a_listing_is_read_to_its_last_page(pager):
    card = "<div class='card {}'><h3>{}</h3><p class=price>{}</p></div>".format
    first = f"<div>{card('', 'Tea', '£3.50')}{card('sale', 'Mug', 'Sold out')}</div>"
    first += f"<div>{card('', 'Pot', '£9')}</div>{pager.format('/two')}"
    spec = spec_for(first, rows=True, name="Tea", price="3.50")
    rows = rows_from(spec, first, two=card("", "Cup", "£2"))
    prices = {each["name"]: each["price"] for each in rows}
    assert prices == {"Tea": 3.5, "Mug": None, "Pot": 9, "Cup": 2}


def test_rows_that_are_terms_with_definitions():
    page = "<dl class=terms><dt>ab<dd>one<dt>cd<dd>two</dl>"
    rows = rows_from(spec_for(page, rows=True, term="cd", means="two"), page)
    assert rows == [{"term": "ab", "means": "one"}, {"term": "cd", "means": "two"}]


def test_a_row_is_not_cut_short_where_one_value_is_a_word_of_another():
    row = "<li><a>{}</a><span class=about>— {}</span>".format
    page = f"<ul class=verbs>{row('STOP', 'stop the run')}{row('GO', 'stop no more')}</ul>"
    spec = spec_for(page, rows=True, verb="STOP", about="stop the run")
    assert rows_from(spec, page)[1] == {"verb": "GO", "about": "stop no more"}


def test_a_sites_text_stays_text_in_the_spec():
    page = "<p class=x>a ${env.HOME}: 'Tea\" # b</p><dl><dt>${url}<dd>Mug</dl>"
    spec = spec_for(page, one="Tea", two="Mug", on="b")
    assert rows_from(spec, page) == [{"one": "Tea", "two": "Mug", "on": "b"}]


@pytest.mark.parametrize(
    ("html", "typed", "said"),
    [
        ("<h1>Steel Kettle</h1>", "Steel Ketle", "Did you mean 'Steel Kettle'"),
        ("<script src=app.js></script>", "Tea", "use --render"),
        ("<script>show('Kettle')</script>", "Kettle", "It is in a script"),
        ("<ul><li>a<li>b</ul>", '["b", "a"]', "no list begins with them"),
        ("<ul><li>a<li>b</ul>", '["a", "z"]', "'z' is not on"),
    ],
)
def test_a_value_that_is_not_found(html, typed, said):
    with pytest.raises(NotLearnt, match=said):
        spec_for(html, value=typed)


def test_the_command_prints_a_spec_that_prints_rows(site):
    site.pages["/kettle"] = "<h1>Steel Kettle</h1><b class=price>£24.90</b>"
    site.pages["/mug"] = "<h1>Mug</h1><b class=price>£4</b>"
    learnt = cli("learn", f"{site.url}/kettle?a=b", "name=Steel Kettle", "price=24.90")
    Path("shop.yaml").write_text(learnt.stdout)
    assert "price: 24.9" in learnt.stderr
    done = cli("run", "shop.yaml", f"url={site.url}/mug")
    assert json.loads(done.stdout) == {"name": "Mug", "price": 4.0}
    failed = cli("learn", f"{site.url}/mug", "name=Jug")
    assert (failed.returncode, failed.stdout) == (1, "")


def public(path):
    return (SHARED_DATA / path).read_text()


def manual(path):
    require(path.exists(), str(path))
    return path.read_text()


@needs_shared_data
def test_a_book():
    spec = spec_for(
        public("books-toscrape/scrapy/book.html"),
        title="A Light in the Attic",
        price="51.77",
        stock="22",
        upc="a897fe39b1053632",
        stars="Three",
        category="Poetry",
    )
    [row] = rows_from(spec, public("books-toscrape/scrapy-bench/pages/2.html"))
    expected = ["Tipping the Velvet", 53.74, 20, "90fa61229261140a", "One", "Historical Fiction"]
    assert [*row.values()] == expected


@needs_shared_data
def test_a_listing_of_books_has_whole_titles_where_the_page_cuts_them_short():
    page = public("books-toscrape/scrapy/listing.html")
    spec = spec_for(page, rows=True, title="Tipping the Velvet", price="53.74")
    assert "follow: .next > a" in spec
    rows = rows_from(spec, page)
    assert (len(rows), rows[0]) == (20, {"title": "A Light in the Attic", "price": 51.77})


@needs_shared_data
def test_a_listing_of_quotes():
    page = public("quotes-toscrape/scrapy/quotes.html")
    spec = spec_for(page, rows=True, author="J.K. Rowling", tags='["abilities", "choices"]')
    rows = rows_from(spec, page)
    assert len(rows) == 10
    assert rows[-1] == {"author": "Steve Martin", "tags": ["humor", "obvious", "simile"]}


def test_pythons_manual():
    spec = spec_for(
        manual(PYTHON / "library/shlex.html"),
        title="shlex — Simple lexical analysis",
        source="Lib/shlex.py",
        functions='["split", "join"]',
    )
    [row] = rows_from(spec, manual(PYTHON / "library/fnmatch.html"))
    assert row == {
        "title": "fnmatch — Unix filename pattern matching",
        "source": "Lib/fnmatch.py",
        "functions": ["fnmatch", "fnmatchcase", "filter", "translate"],
    }


def test_postgresqls_manual():
    spec = spec_for(
        manual(POSTGRES / "sql-abort.html"),
        purpose="abort the current transaction",
        sections='["Description", "Parameters"]',
    )
    [row] = rows_from(spec, manual(POSTGRES / "sql-checkpoint.html"))
    assert row == {
        "purpose": "force a write-ahead log checkpoint",
        "sections": ["Description", "Compatibility"],
    }


def test_a_table_in_postgresqls_manual_is_read_by_its_columns():
    page = manual(POSTGRES / "datatype-numeric.html")
    spec = spec_for(page, rows=True, name="smallint", size="2 bytes")
    assert "size: {column: Storage Size}" in spec
    assert rows_from(spec, page)[-1] == {"name": "bigserial", "size": "8 bytes"}
