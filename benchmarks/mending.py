"""How often `scraper mend --write` is right after a redesign, and whether it is ever wrong.

    python -m benchmarks.mending DATA [real] [generated] [--seed N] [--sites A:B]

Each case is a good run, a run on redesigned pages, and a mend. Then each selector that the redesign
broke is *right* if it gives the true values, *wrong* if it was changed and gives others, and else
*left*. A generated redesign shows other pages than the good run saw, and where the site has enough,
is scored on yet others. DATA has the folders `recipes`, `books-toscrape` and `quotes-toscrape`.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import chdir
from hashlib import sha256
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import httpx
from selectolax.lexbor import LexborHTMLParser

from scraper.extraction.element_text import visible_text
from scraper.extraction.selectors import Selector
from scraper.learning.mending import editing
from scraper.learning.mending.proposals import proposals
from scraper.learning.steady import steady_selectors
from scraper.runtime.kept_pages import KeptPages
from scraper.spec import Spec
from scraper.values.page import Page
from scraper.values.secrets import Vault

CHANGES = ("renamed", "hashed", "wrapped", "moved", "decoy", "all", "removed")
SYNONYMS = {
    "price": "cost",
    "product": "item",
    "title": "heading",
    "recipe": "dish",
    "text": "body",
}


class Case(NamedTuple):
    name: str
    node: dict  # the `extract`
    before: dict  # pages by path
    after: dict
    later: dict  # the pages on which it is scored
    truth: dict  # each field's values there
    removed: str = ""  # a field that is gone: it is to be left, unless the page repeats its value


def run(node, pages):
    """Runs the spec in the working directory, after writing it if `node` is given."""

    def answer(request):
        body = pages.get(request.url.path)
        headers = {"content-type": "text/html; charset=utf-8"}
        return httpx.Response(200 if body else 404, headers=headers, text=body or "")

    if node:
        start = [{"visit": "${urls}", "to": [{"fetch": "${url}"}, node]}]
        Path("spec.json").write_text(
            json.dumps({"args": {"urls": ["str"]}, "graphs": {"start": start}})
        )
    urls = [f"http://site.test{path}" for path in pages]
    Spec.load("spec.json").run({"urls": urls}, transport=httpx.MockTransport(answer))


def page_of(html):
    return Page(
        "http://site.test/", 200, {"content-type": "text/html; charset=utf-8"}, html.encode()
    )


def column(node, name, pages):
    """A field's values on these pages, without white space and tick boxes."""
    field, values = node["extract"][name], []
    for page in map(page_of, pages.values()):
        for row in Selector(node["rows"]).matches(page) if "rows" in node else [None]:
            found = Selector(field["css"]).matches(page, row)[: None if field.get("all") else 1]
            values.append([bare(e if isinstance(e, str) else visible_text(e, page)) for e in found])
    return values


def bare(text):
    return re.sub(r"[\s▢]", "", text)


def score(case):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run(case.node, case.before)
        run(None, case.after)
        began = time.process_time()
        found = list(proposals(Spec.load("spec.json").program, Path(".scraper/spec")))
        for source, text in editing.edited(each for each in found if not each.doubt).items():
            editing.write(source, text)
        seconds = time.process_time() - began
        mended = json.loads(Path("spec.json").read_text())["graphs"]["start"][0]["to"][1]
    for name, field in case.node["extract"].items():
        truth, given = case.truth[name], column(mended, name, case.later)
        is_changed = mended["extract"][name] != field
        is_changed |= mended.get("rows") != case.node.get("rows") and any(given)
        if not is_changed and (given == truth or name == case.removed):
            continue
        outcome = "left" if not is_changed else "right" if given == truth else "wrong"
        why = [
            (each.css, each.doubt, each.values[:1])
            for each in found
            if name in each.name or "rows" in each.name
        ]
        if outcome != "right":
            print(f"  {outcome}: {case.name} {name} {why} for {str(truth[:1])[:90]}", flush=True)
        yield outcome, seconds


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode(errors="replace")


def real_cases(data, options):
    """Each twice: at the URL that the good run saw, and at another, so that no value is known."""
    for site in sorted((data / "recipes/redesigns").iterdir()):
        css = json.loads((site / "before.json").read_text())["selectors"]
        values = json.loads((site / "after.json").read_text())
        fields = {
            "title": {"css": css["title"]},
            "ingredients": {"css": css["ingredients"], "all": True},
        }
        truth = {
            "title": [[bare(values["title"])]],
            "ingredients": [[*map(bare, values["ingredients"])]],
        }
        before = {"/1": unzipped(site / "before.html.gz")}
        for kind, path in (("real, same URL", "/1"), ("real, other URL", "/2")):
            after = {path: unzipped(site / "after.html.gz")}
            yield kind, Case(site.name, {"extract": fields}, before, after, after, truth)


def redesigned(html, node, changes, seed):
    """The page with the site's template changed. The same seed changes each page alike."""
    tree, rng = LexborHTMLParser(html), random.Random(seed)
    scopes = tree.css(node["rows"]) if "rows" in node else [tree.root]
    fields = list(node["extract"].values())
    gone = rng.choice(fields) if "removed" in changes else None
    marking = rng.choice(
        ['<del class="{}">{}</del>', '<p class="{} old">{}</p>', '<p class="{}">{}</p>']
    )
    for field in fields:
        is_moved, is_first = rng.random() < 0.6, rng.random() < 0.7
        for scope in scopes:
            found = scope.css(field["css"].partition("::")[0])[: None if field.get("all") else 1]
            for each in found:
                if field is gone:
                    each.decompose()
                elif "decoy" in changes and re.fullmatch(r"\s*£[\d.]+\s*", each.text()):
                    price = f"£{float(each.text().strip()[1:]) + 7:.2f}"
                    decoy = LexborHTMLParser(marking.format(each.attributes["class"], price))
                    (each.insert_before if is_first else each.insert_after)(decoy.body.child)
            if "moved" in changes and is_moved and found and field is not gone:
                block = found[0].parent if field.get("all") else found[0]
                last = [*block.parent.iter()][-1]
                if (
                    len(found) <= len(block.css("*"))
                    and block.tag not in ("td", "li")
                    and last.mem_id != block.mem_id
                ):
                    marks = [each.html for each in found]
                    if not field.get("all") or all(each in block.html for each in marks):
                        last.insert_after(block)
                        block.decompose()
    if "decoy" in changes and "rows" not in node:
        aside = '<aside class="related"><h2 class="title">You may also like</h2><ul class="list">'
        aside += "".join(
            f'<li class="item"><a href="/{n}">{n} more of our best</a></li>' for n in (2, 3, 4)
        )
        tree.body.child.insert_before(LexborHTMLParser(aside).body.child)
    for element in tree.css("[class], [id]"):
        for attribute in {"class", "id"} & element.attributes.keys():
            names = (element.attributes[attribute] or "").split()
            element.attrs[attribute] = " ".join(renamed(each, changes, seed) for each in names)
    html = tree.html
    if "wrapped" in changes:
        for tag in ("h1", "ul", "ol", "table", "article"):
            html = re.sub(f"<{tag}(?=[ >])", f'<div class="box"><{tag}', html)
            html = html.replace(f"</{tag}>", f"</{tag}></div>")
    return html


def renamed(name, changes, seed):
    if "hashed" in changes:
        return "css-" + sha256(f"{seed}{name}".encode()).hexdigest()[:6]
    return "ui-" + "-".join(SYNONYMS.get(word, word) for word in re.split("[-_]+", name))


def generated(name, node, pages, seen, kinds, seed):
    """The good run has the first `seen` pages, and the next run as many others."""
    pages = [(f"/{number}", html) for number, html in enumerate(pages)]
    before, shown, rest = dict(pages[:seen]), dict(pages[seen : 2 * seen]), dict(pages[seen:])
    truth = {field: column(node, field, rest) for field in node["extract"]}
    for kind in kinds:
        changes = {"wrapped", "moved", "decoy"} if kind == "all" else {kind}
        own_seed = f"{seed} {name} {kind}"
        later = {path: redesigned(html, node, changes, own_seed) for path, html in rest.items()}
        after = {path: later[path] for path in shown}
        gone = random.Random(own_seed).choice(list(node["extract"])) if kind == "removed" else ""
        yield f"generated, {kind}", Case(f"{name} {kind}", node, before, after, later, truth, gone)


def generated_cases(data, options):
    seed, rng = options.seed, random.Random(options.seed)
    books = sorted((data / "books-toscrape/scrapy-bench/pages").iterdir())
    book = {
        "title": {"css": ".product_main h1"},
        "price": {"css": ".product_main .price_color", "as": "float"},
        "stock": {"css": ".product_main .availability"},
        "about": {"css": "#product_description + p"},
        "upc": {"css": ".table-striped td"},
        "category": {"css": ".breadcrumb li:nth-child(3) a"},
        "cover": {"css": "#product_gallery img::attr(src)"},
    }
    texts = [
        text
        for each in rng.sample(books, 20)
        if "product_description" in (text := each.read_text())
    ]
    yield from generated("books", {"extract": book}, texts[:12], 3, CHANGES, seed)
    listed = {"name": {"css": ".product_pod h3 a"}, "price": {"css": ".price_color"}}
    quoted = {
        "text": {"css": ".text"},
        "by": {"css": ".author"},
        "tags": {"css": ".tag", "all": True},
    }
    for name, path, rows, fields in (
        ("listing", "books-toscrape/scrapy/listing.html", ".product_pod", listed),
        ("quotes", "quotes-toscrape/scrapy/quotes.html", ".quote", quoted),
    ):
        halves = [half((data / path).read_text(), rows, each) for each in (0, 1)]
        yield from generated(name, {"extract": fields, "rows": rows}, halves, 1, CHANGES, seed)
    first, _, last = options.sites.partition(":")
    sites = sorted((data / "recipes/two-pages").iterdir())
    for number, site in list(enumerate(sites))[int(first or 0) : int(last) if last else None]:
        pages = [unzipped(site / f"{each}.html.gz") for each in (1, 2)]
        values = [json.loads((site / f"{each}.json").read_text()) for each in (1, 2)]
        if fields := recipe_fields(pages, values):
            kinds = [options.change or CHANGES[(number + seed) % len(CHANGES)]]
            yield from generated(site.name, {"extract": fields}, pages, 1, kinds, seed)


def half(html, rows, which):
    """A listing with every other row, so that two pages with different rows come of one."""
    tree = LexborHTMLParser(html)
    for row in tree.css(rows)[which::2]:
        (row.parent if row.parent.tag == "li" else row).decompose()
    return tree.html


def recipe_fields(pages, values):
    """Selectors with a class, which give the recorded values on both pages of the site."""
    page, fields = page_of(pages[0]), {}
    for name, is_list in (("title", False), ("ingredients", True)):
        wanted = [[*map(bare, each[name] if is_list else [each[name]])] for each in values]
        tags = "li, p, tr, label" if is_list else "h1, h2"
        found = [e for e in page.root.css(tags) if bare(visible_text(e, page)) in wanted[0]]
        found = [each for each in found if each.tag == found[0].tag][: None if is_list else 1]
        for _, css in steady_selectors(found, page, limit=12) if found else ():
            field = {"css": css, "all": is_list}
            is_by_class = "." in css and ":" not in css
            if (
                is_by_class
                and column({"extract": {name: field}}, name, dict(enumerate(pages))) == wanted
            ):
                fields.setdefault(name, field)
    return fields


def keeping_cost(data, count=2000):
    """Against parsing alone, which is less than a crawl spends on the same pages."""
    books = sorted((data / "books-toscrape/scrapy-bench/pages").iterdir())
    bodies = [each.read_bytes() for each in books]
    node = Spec.parse("graphs: {start: [log: a]}").program.places[0].node
    pages = [Page("http://site.test/", 200, {}, each) for each in islice(cycle(bodies), count)]
    with tempfile.TemporaryDirectory() as folder:
        kept, began = KeptPages(Path(folder), Vault({"KEY": "a secret"})), time.process_time()
        for page in pages:
            page.root.css_first("h1")
            page.drop_computed()
        parsed = time.process_time()
        kept.begin({node})
        for page in pages:
            kept.sample(node, page, is_in_login=False)
        kept.conclude({node}, good={node})
        keeping = time.process_time() - parsed
    share = f"{keeping / (parsed - began):.1%} of the CPU time of parsing them"
    print(f"Keeping a sample of {count:,} pages took {1000 * keeping:.1f} ms, {share}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["real", "generated"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sites", default=":", help="a slice of the recipe sites")
    parser.add_argument("--change", choices=CHANGES, help="the same for every recipe site")
    options = parser.parse_args()
    totals, slowest = {}, 0
    for name in options.sets:
        for kind, case in {"real": real_cases, "generated": generated_cases}[name](
            options.data.resolve(), options
        ):
            for outcome, seconds in score(case):
                totals.setdefault(kind, Counter())[outcome] += 1
                slowest = max(slowest, seconds)
    print("| Redesign | Right | Left | Wrong |\n|---|--:|--:|--:|")
    for kind, counts in totals.items():
        print(f"| {kind} | {counts['right']} | {counts['left']} | {counts['wrong']} |")
    print(f"The slowest mend took {slowest:.1f} s of CPU time.")
    keeping_cost(options.data)


if __name__ == "__main__":
    main()
