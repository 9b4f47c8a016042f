"""specs/manual_to_markdown.yaml, on some pages of Python's manual."""

from collections import Counter
from pathlib import Path

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from scraper import Spec
from tests.support import ROOT, read_jsonl, require

MANUAL = Path("/usr/share/doc/python3.11/html")
SAMPLE = ["tutorial/controlflow", "library/asyncio", "library/doctest", "reference/simple_stmts"]


def test_code_blocks_come_out_whole(site, folder):
    require(MANUAL.exists(), "python3.11-doc")
    site.pages = {f"/{name}.html": (MANUAL / f"{name}.html").read_text() for name in SAMPLE}
    site.pages["/"] = "<title>All</title>" + "".join(f'<a href="{p}">a</a>' for p in site.pages)
    Spec.load(ROOT / "specs/manual_to_markdown.yaml").run({"url": f"{site.url}/"})
    texts = {row["url"].removeprefix(site.url): row["text"] for row in read_jsonl("manual.jsonl")}
    for name in SAMPLE:
        text, source = texts[f"/{name}.html"], LexborHTMLParser(site.pages[f"/{name}.html"])
        blocks = [each.content for each in MarkdownIt().parse(text) if each.type == "fence"]
        wanted = Counter(block.text().strip("\n") for block in source.css("pre"))
        assert Counter(block.strip("\n") for block in blocks) == wanted != Counter()
        assert text.startswith("# ")
        assert "Report a Bug" not in text
