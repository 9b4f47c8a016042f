"""Each month of an endless calendar links to five more. Products are ten to a listing."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row
from tests.support import Received, Site

SPEC = """
args: {url: ""}
graphs:
  start:
    - {visit: "${url}", to: page}
  page:
    - fetch: ${url}
    - {follow: "a:not(.month)", to: page}
    - {follow: a.month, to: %s}
  months:
    - fetch: ${url}
    - {follow: a.month, to: months}
"""


def month(request: Received) -> str:
    number = int(request.path.partition("=")[2])
    return "".join(f'<a class=month href="?month={5 * number + n}"></a>' for n in range(5))


def rows(bench: Bench, times: int) -> Iterator[Row]:
    products, site = 500 * times, bench.stack.enter_context(Site())
    site.pages["/"] = '<a href="/list/0"></a><a class=month href="/calendar?month=1"></a>'
    site.pages["/calendar"] = month
    for first in range(0, products, 10):
        items = [f"/product/{number}" for number in range(first, first + 10)]
        links = [*items, f"/list/{(first + 10) % products}"]
        site.pages[f"/list/{first}"] = "".join(f'<a href="{link}"></a>' for link in links)
        site.pages |= dict.fromkeys(items, "")
    for target, where in ("page", "the same target"), ("months", "another target"):
        site.requests.clear()
        bench.run(SPEC % target, f"url={site.url}/", "--fresh", "--max-requests", str(8 * products))
        found = [n for n, path in enumerate(site.paths, 1) if path.startswith("/product/")]
        assert len(found) == products
        assert f"{site.url}/calendar?month=*" in (bench.folder / "output.log").read_text()
        work = f"An endless calendar in {where}: until the last product"
        yield Row(work, f"{products:,} products", found[-1], 8 * products, "requests")
