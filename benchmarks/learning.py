"""How often a spec that is learnt from one page of a site is right on another.

Each folder has `1.html.gz` and `2.html.gz`, with their values in `1.json` and `2.json`. The learner
gets the title and the first two ingredients of one page. Its spec is then run on the other.
"""

import argparse
import gzip
import json
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from scraper import Spec
from scraper.learning.examples import Wanted
from scraper.learning.learner import Example, NotLearnt, learn
from scraper.values.page import Page

URL = "https://recipes.example/"
HEADERS = {"content-type": "text/html; charset=utf-8"}


def saved(site: Path, number: int) -> tuple[bytes, dict[str, Any]]:
    body = gzip.decompress((site / f"{number}.html.gz").read_bytes())
    return body, json.loads((site / f"{number}.json").read_text())


def learnt(body: bytes, values: dict[str, Any]) -> str:
    wanted = {
        "title": Wanted((values["title"],)),
        "ingredients": Wanted(tuple(values["ingredients"][:2]), is_list=True),
    }
    return learn([Example(Page(URL, 200, HEADERS, body), wanted)]).text


def row_of(spec: str, body: bytes) -> dict[str, Any]:
    def answer(request: httpx.Request) -> httpx.Response:
        return httpx.Response(
            200 if request.url.path == "/" else 404, content=body, headers=HEADERS
        )

    with TemporaryDirectory() as folder, chdir(folder):
        to_file = Spec.parse(spec.replace('write: "-"', "write: out.jsonl"))
        rows = to_file.run(transport=httpx.MockTransport(answer)).rows.get("out.jsonl")
    return rows[0] if rows else {}


def plain(value: str | list[str]) -> str | list[Any]:
    """The recorded values differ from the pages in spacing, and have no tick boxes."""
    if isinstance(value, list):
        return [plain(each) for each in value]
    return "".join(value.replace("▢", "").split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+", type=Path, help="the folder of each site")
    parser.add_argument("--reverse", action="store_true", help="learn from the second page")
    parser.add_argument("--verbose", action="store_true", help="print the specs")
    options = parser.parse_args()
    right, seconds = 0, []
    for site in options.sites:
        first, (body, expected) = (saved(site, n) for n in ((2, 1) if options.reverse else (1, 2)))
        start = time.process_time()
        try:
            spec = learnt(*first)
        except NotLearnt as problem:
            print(f"{site.name}: {problem}")
            continue
        finally:
            seconds.append(time.process_time() - start)
        row = row_of(spec, body)
        wrong = [n for n in ("title", "ingredients") if plain(row.get(n, "")) != plain(expected[n])]
        right += not wrong
        if options.verbose:
            print(f"# {site.name}\n{spec}")
        for name in wrong:
            print(f"{site.name}: {name} is {row.get(name)!r}, not {expected[name]!r}")
    seconds.sort()
    print(f"Right on {right} of {len(seconds)} sites.")
    print(
        f"CPU time to learn: median {seconds[len(seconds) // 2]:.2f} s, most {seconds[-1]:.2f} s."
    )


if __name__ == "__main__":
    main()
