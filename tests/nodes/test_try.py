import shutil
from importlib.util import find_spec

import pytest

from tests.support import cli, require

PAGE = """<html lang=de><h1 id=name>Tee &amp; <i>mehr</i>\x1b[2J</h1>
<ul><li><a href=/a class=price>1.051,50 €</a><li><a href=/b class=price>2 €</a></ul>
<table><tr><th>Gewicht<td>100 g</table>"""


@pytest.fixture
def saved(folder):
    (folder / "page.html").write_text(PAGE, encoding="utf-8")
    return "page.html"


def test_a_page_is_fetched_as_a_spec_would_and_nothing_is_left_behind(site, folder):
    site.pages = {"/": PAGE, "/robots.txt": "User-agent: *\nDisallow: /private"}
    shown = cli("try", site.url, "a", "--as", "url", "--all")
    assert (shown.returncode, shown.stdout.split()) == (0, [f"{site.url}/a", f"{site.url}/b"])
    for path, why in (("private", "robots.txt forbids"), ("gone", "404")):
        failed = cli("try", f"{site.url}/{path}", "a")
        assert failed.returncode == 1 and why in failed.stderr
    assert site.paths == ["/", "/gone"]
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["h1"], r"Tee & mehr\x1b[2J"),
        ([".price", "--as", "float"], "1051.5"),
        (["count(//li)"], "2"),
        (["body/h1/i", "--xpath", "--html"], "<i>mehr</i>"),
        (["gewicht", "--label", "--regex", r"\d+"], "100"),
    ],
)
def test_a_saved_file(saved, words, shown):
    assert cli("try", saved, *words).stdout == f"{shown}\n"


@pytest.mark.parametrize(
    ("selector", "hint"),
    [
        ("li .prcie", "`li .price`? It has 2 matches"),
        ("h1.name", "`h1#name`"),
        ("//table/tr", "`//table//tr`"),
        ("ul li video", "`ul li`, has 2 matches"),
    ],
)
def test_near_misses(saved, selector, hint):
    shown = cli("try", saved, selector)
    assert (shown.returncode, shown.stdout) == (1, "")
    assert hint in shown.stderr


@pytest.mark.parametrize(
    ("words", "code", "why"),
    [
        (["page.html", "a["], 2, "`]` is missing"),
        (["page.html", "a", "--as", "flaot"], 2, "did you mean `float`"),
        (["shop.test/a", "a"], 2, "a URL begins with"),
        (["page.html", "h1", "--as", "date"], 1, "cannot read 'Tee"),
    ],
)
def test_mistakes(saved, words, code, why):
    shown = cli("try", *words)
    assert shown.returncode == code and why in shown.stderr


def test_render(site, folder):
    require(find_spec("playwright") and shutil.which("chromium"), "Playwright with Chromium")
    site.pages["/"] = "<body><script>document.body.innerHTML = '<b>' + 6 * 7</script>"
    assert "--render" in cli("try", site.url, "b").stderr
    assert cli("try", site.url, "b", "--render").stdout == "42\n"
