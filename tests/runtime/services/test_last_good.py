"""Troubled runs, and the file of the last good run."""

import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from scraper import Refused, Spec
from tests.runtime.crashing import crash_everywhere
from tests.support import SCRAPER, Site, cli, codes, read_csv, run, save, until

pytestmark = pytest.mark.usefixtures("folder")

CAPTCHA = "<title>Just a moment</title><p>Are you human? <a href='https://vendor.invalid/'>Why</a>"
SHOP = """
args: {url: "http://localhost/"}
graphs:
  start:
    - fetch: ${url}
    - follow: .product a
      to: product
    - follow: .next
      to: start
  product:
    - fetch: ${url}
    - extract:
        name: h1
        tags: {css: .tag, all: true}
        sale: {css: .sale, optional: true}
    - write: out.csv
"""


@pytest.fixture
def shop():
    with Site() as site:
        stock(site, 60)
        yield site


def stock(site, count, body="<i class=tag>tea</i><b class=sale>1</b>"):
    links = "".join(f"<p class=product><a href=/{n}>{n}</a>" for n in range(count))
    site.pages = {"/": links} | {f"/{n}": f"<h1>item {n}</h1>{body}" for n in range(count)}


def crawl(site, text=SHOP, **options):
    return run(text, {"url": f"{site.url}/"}, **options)


def redesign_listing(site):
    site.pages["/"] = site.pages["/"].replace("product", "card")


def redesign_products(site):
    site.pages = {path: page.replace("h1", "h2") for path, page in site.pages.items()}


def forbid_products(site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /\nAllow: /$\n"


BREAKS = {
    "listing": (redesign_listing, "`follow: .product a` found no link"),
    "products": (redesign_products, "`extract` failed 60 times"),
    "gone": (lambda site: site.pages.pop("/"), "404"),
    "captcha": (lambda site: site.pages.update({"/": CAPTCHA}), "found no link"),
    "robots": (forbid_products, "robots.txt forbade all its pages"),
}


@pytest.mark.parametrize("how", BREAKS)
def test_a_broken_site_exits_1_and_leaves_the_last_good_file(shop, how):
    crawl(shop)
    good = Path("out.csv").read_bytes()
    damage, reason = BREAKS[how]
    damage(shop)
    done = cli("run", save(SHOP), f"url={shop.url}/")
    assert (done.returncode, Path("out.csv").read_bytes()) == (1, good)
    assert reason in done.stderr
    assert "out.csv stays as an earlier run left it" in done.stderr


def test_a_wrong_password_leaves_the_last_good_file(shop):
    text = SHOP.replace("- fetch: ${url}", "- fetch: ${url}\n      form: {pw: '${env.PW}'}", 1)
    text += "env: [PW]"
    listing = shop.pages["/"]
    shop.pages["/"] = lambda request: listing if b"open-sesame" in request.body else "<form></form>"
    assert crawl(shop, text, env={"PW": "open-sesame"}).ok
    assert not crawl(shop, text, env={"PW": "a-wrong-one"}).ok
    assert len(read_csv("out.csv")) == 60


def test_one_dead_link_in_sixty_still_replaces_the_file(shop):
    crawl(shop)
    del shop.pages["/7"]
    outcome = crawl(shop)
    assert (outcome.ok, outcome.summary.held_back, len(read_csv("out.csv"))) == (False, {}, 59)
    assert not Path("out.csv.new").exists()


def test_an_ok_run_replaces_the_file_however_few_rows_it_has(shop):
    crawl(shop)
    stock(shop, 2)
    assert (crawl(shop).ok, len(read_csv("out.csv"))) == (True, 2)


def test_a_first_run_that_finds_no_link_is_troubled_unless_that_is_optional(shop):
    redesign_listing(shop)
    [trouble] = crawl(shop).summary.troubles[:1]
    assert "the `write` at line 15 was never reached" in trouble
    assert crawl(shop, SHOP.replace("\n      to:", "\n      optional: true\n      to:")).ok


def test_a_missing_next_page_is_no_trouble_when_the_rows_were_filtered_out(shop):
    assert crawl(shop, SHOP.replace("- write", "- keep: ${item.name == ''}\n    - write")).ok


def test_a_crawl_of_a_whole_site_that_meets_a_captcha_is_troubled(shop):
    text = """
        args: {url: "http://localhost/"}
        graphs:
          start:
            - fetch: ${url}
            - follow: a
              to: start
            - keep: ${matches(url, '[0-9]$')}
            - extract: {name: h1}
            - write: out.csv
    """
    assert crawl(shop, text).ok
    shop.pages["/"] = CAPTCHA
    assert (crawl(shop, text).ok, len(read_csv("out.csv"))) == (False, 60)


def test_a_retry_with_a_mended_selector_does_not_publish_an_empty_run(shop):
    crawl(shop)
    redesign_listing(shop)
    crawl(shop)
    assert not run(SHOP.replace(".product", ".card"), mode="retry").ok
    assert len(read_csv("out.csv")) == 60


def test_a_retry_that_mends_the_run_publishes_it(shop):
    crawl(shop)
    stock(shop, 61)
    whole, shop.pages = shop.pages, {path: shop.pages[path] for path in ("/", "/1", "/2")}
    assert crawl(shop).summary.held_back == {"out.csv": "out.csv.new"}
    assert (len(read_csv("out.csv")), len(read_csv("out.csv.new"))) == (60, 2)
    shop.pages = whole
    assert run(SHOP, mode="retry").ok
    assert (len(read_csv("out.csv")), Path("out.csv.new").exists()) == (61, False)


@pytest.mark.parametrize(
    ("body", "pages", "lost"),
    [
        ("<b class=sale>1</b>", 2, "tags"),
        ("<i class=tag>tea</i>", 20, "sale"),
        ("<i class=tag>tea</i>", 19, None),
    ],
)
def test_a_field_that_the_last_good_run_found_may_not_vanish(shop, body, pages, lost):
    crawl(shop)
    stock(shop, pages, body)
    troubles = crawl(shop).summary.troubles
    assert [each.split("`")[1] for each in troubles] == ([lost] if lost else [])


def test_a_field_is_counted_by_pages_and_not_by_rows(shop):
    text = """
        args: {url: "http://localhost/"}
        graphs:
          start:
            - fetch: ${url}
            - extract: {link: {css: a, optional: true}}
              rows: .product
            - write: out.csv
              from: ${items}
    """
    crawl(shop, text)
    shop.pages["/"] = "<p class=product>" * 60
    assert crawl(shop, text).ok


def test_a_lost_field_is_trouble_until_a_run_is_accepted(shop):
    crawl(shop)
    stock(shop, 3, "")
    assert not crawl(shop).ok
    assert not crawl(shop).ok
    done = cli("accept", save(SHOP))
    assert (done.returncode, len(read_csv("out.csv"))) == (0, 3)
    assert "out.csv is replaced" in done.stderr
    assert crawl(shop).ok


def test_there_must_be_a_run_to_accept():
    with pytest.raises(Refused, match="no run to accept"):
        Spec.load(save("- log: hello")).accept()


def counting(path):
    return f"""
        args: {{good: 0, bad: 0}}
        graphs:
          start:
            - each: ${{range(good + bad)}}
            - if: ${{item >= good}}
              then: [fail: broken]
            - write: {path}
              from: {"'${item}'" if path.endswith(".txt") else "{n: '${item}'}"}
    """


PATHS = ["o.csv", "o.tsv", "o.jsonl.gz", "o.json", "o.txt", "o.xlsx", "o.parquet"]


@pytest.mark.parametrize("path", PATHS)
def test_rows_are_held_back_only_under_half_of_the_earlier_ones(path):
    run(counting(path), {"good": 10})
    os.chmod(path, 0o600)
    good = Path(path).read_bytes()
    assert run(counting(path), {"good": 4, "bad": 1}).summary.held_back == {path: f"{path}.new"}
    assert (Path(path).read_bytes(), stat.S_IMODE(os.stat(f"{path}.new").st_mode)) == (good, 0o600)
    assert run(counting(path), {"good": 5, "bad": 1}).summary.held_back == {}
    assert Path(path).read_bytes() != good
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600


def test_an_earlier_file_with_other_columns_is_counted_too():
    Path("o.csv").write_text("a,b\n" + "1,2\n" * 4)
    assert run(counting("o.csv"), {"good": 1, "bad": 1}).summary.held_back
    assert not run(counting("o.csv"), {"good": 2, "bad": 1}).summary.held_back


def test_accepting_a_run_without_rows_empties_the_file():
    run(counting("o.json"), {"good": 2})
    assert run(counting("o.json"), {"bad": 1}).summary.held_back == {"o.json": None}
    assert Spec.load(save(counting("o.json"))).accept() == ["o.json"]
    assert json.loads(Path("o.json").read_text()) == []


def test_a_stopped_run_leaves_the_earlier_file_in_place(shop):
    crawl(shop)
    stock(shop, 70)
    assert crawl(shop, max_requests=50).summary.held_back == {"out.csv": "out.csv.new"}
    assert len(read_csv("out.csv")) == 60
    crawl(shop, mode="fresh", max_requests=5)
    assert len(read_csv("out.csv")) == 60
    assert (crawl(shop).ok, len(read_csv("out.csv"))) == (True, 70)


@pytest.mark.parametrize("path", ["o.jsonl", "o.json"])
@pytest.mark.parametrize(("good", "bad"), [(0, 0), (0, 1), (1, 1), (2, 1)])
def test_no_crash_changes_which_file_stands(path, good, bad):
    earlier = "[1, 2, 3, 4]" if path == "o.json" else "1\n2\n3\n4\n"

    def files():
        return {each.name: each.read_text() for each in Path().glob("o.*")}

    def is_never_half():
        assert files()[path] in (earlier, *final)

    Path(path).write_text(earlier)
    run(counting(path), args := {"good": good, "bad": bad})
    final = files().values()
    assert (files()[path] == earlier) == bool(bad and good < 2)
    crash_everywhere(counting(path), files, args, files={path: earlier}, at_crash=is_never_half)


def test_a_round_replaces_the_file_only_when_it_goes_well(shop):
    crawl(shop)
    listing, shop.pages["/"] = shop.pages["/"], CAPTCHA
    text = SHOP.replace("  start:", "  start: [every: 50ms, goto: list]\n  list:")
    command = [*SCRAPER, "run", save(text.replace("to: start", "to: list")), f"url={shop.url}/"]

    def rounds_then_kill(is_done):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                until(is_done)
            finally:
                process.send_signal(signal.SIGKILL)
            return process.stderr.read()

    for _ in range(2):
        shop.requests.clear()
        assert "This round is troubled" in rounds_then_kill(lambda: len(shop.paths) > 2)
        assert len(read_csv("out.csv")) == 60
    shop.pages["/"] = listing.partition("</a>")[0]
    rounds_then_kill(lambda: len(read_csv("out.csv")) < 60)


@pytest.mark.parametrize(
    "command", ["[wc, out.csv]", "[tool, '--in=./out.csv']", "[sh, -c, 'wc <out.csv']"]
)
def test_a_program_cannot_be_given_a_file_that_is_not_whole_yet(command):
    text = f"[{{write: out.csv, from: {{n: 1}}}}, {{exec: {command}}}]"
    assert codes(f"graphs: {{start: {text}}}") == ["bad-value"]


def test_nor_by_a_computed_path():
    outcome = run("""
        - write: out.csv
          from: {n: 1}
        - each: [out]
        - exec: [cat, './${item}.csv']
    """)
    assert "this run writes it" in outcome.failures[0].cause


def test_a_program_sees_the_rows_so_far_of_an_appended_file():
    outcome = run("""
        - write: out.jsonl
          from: 1
          append: true
        - exec: [cat, out.jsonl]
        - log: ${result.stdout}
    """)
    assert outcome.logs == ["1\n"]
