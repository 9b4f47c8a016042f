"""What the journal takes when many flows need one large value, or one field of it."""

import shutil
from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

LOOKUP = """
args: {url: "", pages: 1}
graphs:
  start:
    - let:
        names: '${{str(n): "product " + str(n) for n in range(%d)}}'
    - each: ${range(pages)}
    - fetch: ${url}${item}.html
    - {follow: a, to: product}
  product:
    - fetch: ${url}
    - extract: {id: h1}
    - write: lookup.jsonl
      from: {name: "${names[item.id]}"}
"""
ONE_FIELD = """
args: {url: "", pages: 1}
graphs:
  start:
    - each: ${range(pages)}
    - fetch: ${url}${item}.html
    - follow: a
      to: product
      with: {listing: "${page}"}
  product:
    - fetch: ${url}
    - write: field.jsonl
      from: {found_on: "${listing.url}"}
"""
LINKS_ON_A_PAGE = 5_000


def rows(bench: Bench, times: int) -> Iterator[Row]:
    pages = {"product.html": "<h1>7</h1>"}
    for page in range(2 * times):
        links = (
            f"<a href='product.html?id={page}-{n}'>Product</a>" for n in range(LINKS_ON_A_PAGE)
        )
        pages[f"{page}.html"] = "\n".join(links)
    (url,) = bench.serve(pages)

    def journal(spec: str, output: str, listings: int, *words: str) -> float:
        """The run is stopped once, so that its links are stored however fast it is."""
        words = f"url={url}", f"pages={listings}", *words
        bench.run(spec, *words, "--max-requests", str(listings))
        bench.run(spec, *words)
        assert bench.lines(output) == listings * LINKS_ON_A_PAGE
        # SQLite's file never shrinks, so its size at the end is the largest that it has had.
        megabytes = bench.journal_megabytes()
        shutil.rmtree(bench.folder / ".scraper")
        return megabytes

    entries = 10_000 * times
    size, limit = f"{entries:,} entries and links", 20 * times
    for work, words in (("", ()), (", with 2 workers", ("--workers", "2"))):
        measured = journal(LOOKUP % entries, "lookup.jsonl", 2 * times, *words)
        yield Row(f"Journal for a lookup read behind links{work}", size, measured, limit, "MB")
    measured = journal(ONE_FIELD, "field.jsonl", times)
    size = f"{LINKS_ON_A_PAGE * times:,} links"
    yield Row("Journal for a listing's `url` read behind links", size, measured, limit, "MB")
