"""One `schema` field beside extruct, on saved recipe pages: who is right, and how fast.

Each `NAME.html.gz` under the folder has a `NAME.json` with `title`, `ingredients` and `minutes`.
The pages come from memory.
"""

import argparse
import gzip
import html
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import extruct
import httpx

from scraper import Spec
from scraper.extraction.records import Field, extractor
from scraper.values.page import Page
from scraper.values.types import DURATION, STR, ListOf, Record, nullable

SPEC = """
args: {count: 0}
http: {robots: false, delay: 0s}
types:
  recipe: {name: str, recipeIngredient: "[str]?", totalTime: "duration?"}
graphs:
  start:
    - each: ${range(count)}
      put: number
    - fetch: http://recipes.example/${number}
    - extract:
        recipe: {schema: Recipe, as: recipe}
    - write: out.jsonl
      from: "${{number: number, **item.recipe}}"
"""
HEADERS = {"content-type": "text/html; charset=utf-8"}
FIELDS = ("title", "ingredients", "minutes")
ISO_DURATION = re.compile(r"P(?:0Y)?(?:0M)?(?:(\d+)D)?T?(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?")
Recipe = dict[str, Any]


def by_scraper(pages: list[bytes]) -> list[Recipe]:
    def answer(request: httpx.Request) -> httpx.Response:
        body = pages[int(request.url.path[1:])]
        return httpx.Response(200, content=body, headers=HEADERS)

    with TemporaryDirectory() as folder, chdir(folder):
        outcome = Spec.parse(SPEC).run({"count": len(pages)}, transport=httpx.MockTransport(answer))
    recipes: list[Recipe] = [{} for _ in pages]
    for row in outcome.rows["out.jsonl"]:
        recipes[row["number"]] = as_recipe(row)
    return recipes


def by_field(pages: list[bytes]) -> list[Recipe]:
    """Only the parsing, as with extruct."""
    shape = {"recipeIngredient": nullable(ListOf(STR)), "totalTime": nullable(DURATION)}
    field = Field(shape=Record({"name": STR, **shape}), optional=True, schema="Recipe")
    extract = extractor({"recipe": field})
    found = (extract(Page("http://recipes.example/", 200, HEADERS, each)) for each in pages)
    return [as_recipe(item["recipe"]) if item["recipe"] else {} for item in found]


def as_recipe(row: dict[str, Any]) -> Recipe:
    minutes = row["totalTime"] and row["totalTime"] / 60
    return dict(zip(FIELDS, (row["name"], row["recipeIngredient"], minutes), strict=True))


def by_extruct(attempts: list[list[str]], pages: list[bytes]) -> list[Recipe]:
    """Each attempt is a list of syntaxes. The next is made only if there was no recipe."""
    recipes = []
    for page in pages:
        found = (extruct.extract(page, syntaxes=s, uniform=True, errors="ignore") for s in attempts)
        item = next((each for data in found for each in recipes_in(data)), {})
        ingredients = item.get("recipeIngredient") or item.get("ingredients") or []
        recipe = {
            "title": html.unescape(str(as_list(item.get("name") or "")[0])),
            "ingredients": [html.unescape(str(each)) for each in as_list(ingredients)],
        }
        with suppress(TypeError, AttributeError):
            parts = ISO_DURATION.fullmatch(as_list(item.get("totalTime") or "")[0]).groups()
            recipe["minutes"] = sum(
                float(part or 0) * unit
                for part, unit in zip(parts, (1440, 60, 1, 1 / 60), strict=True)
            )
        recipes.append(recipe if item else {})
    return recipes


def recipes_in(data: Any) -> Iterator[Recipe]:
    if isinstance(data, dict) and "recipe" in (str(t).lower() for t in as_list(data.get("@type"))):
        yield data
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from recipes_in(each)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def comparable(value: Any) -> Any:
    """The recorded texts differ from the pages' in white space and tick boxes."""
    if isinstance(value, list):
        return [text for each in value if (text := comparable(each))]
    return re.sub(r"[\s▢]", "", value) if isinstance(value, str) else value and round(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.rglob("*.html.gz"))
    pages = [gzip.decompress(path.read_bytes()) for path in paths]
    truths = [json.loads(path.with_suffix("").with_suffix(".json").read_text()) for path in paths]
    contestants: dict[str, Callable[[list[bytes]], list[Recipe]]] = {
        "Scraper, the field": by_field,
        "Scraper, a whole run": by_scraper,
        "extruct, all three syntaxes": partial(by_extruct, [["json-ld", "microdata", "rdfa"]]),
        "extruct, JSON-LD or else microdata": partial(by_extruct, [["json-ld"], ["microdata"]]),
    }
    known = " | ".join(str(sum(bool(truth.get(name)) for truth in truths)) for name in FIELDS)
    print("| | Found | Name | Ingredients | Time | CPU for a page |\n|---|--:|--:|--:|--:|--:|")
    print(f"| Recorded | {len(pages)} | {known} | |")
    for name, read in contestants.items():
        read(pages)  # Imports and tables are loaded once, and that is not timed.
        began = time.process_time()
        recipes = read(pages)
        millis = (time.process_time() - began) * 1000 / len(pages)
        right = Counter(
            field
            for recipe, truth in zip(recipes, truths, strict=True)
            for field in FIELDS
            if truth.get(field) and comparable(recipe.get(field)) == comparable(truth[field])
        )
        counts = " | ".join(str(right[field]) for field in FIELDS)
        print(f"| {name} | {sum(map(bool, recipes))} | {counts} | {millis:.1f} ms |")


if __name__ == "__main__":
    main()
