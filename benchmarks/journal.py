"""What the journal costs as a run grows: `python -m benchmarks.journal`."""

import json
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure, race
from benchmarks.shop.course import ROWS, Course, our_crawl, shops, verify

URLS = 1_000_000
WAITING = """
args: {port: 0, urls: 0}
graphs:
  start:
    - each: ${range(urls)}
    - visit: http://127.0.0.1:${port}/catalogue/product-${item}/index.html
      to: [fetch: "${url}", {write: pages.jsonl, from: "${page.url}"}]
"""


def crawl(products: int) -> Cost:
    with shops(Course(), products) as (url, truth, _):
        costs = race(
            {"scraper": our_crawl(url)}, 1, lambda name, at: verify(name, at / ROWS, truth)
        )
    return costs["scraper"][0]


def queue_and_resume() -> tuple[Cost, Cost]:
    """With no request allowed, the first run only queues the URLs, and the second only resumes."""
    with TemporaryDirectory() as scratch, socket.create_server(("127.0.0.1", 0)) as unused:
        folder, args = Path(scratch), [f"port={unused.getsockname()[1]}", f"urls={URLS}"]
        (folder / "spec.yaml").write_text(WAITING)
        command = [sys.executable, "-m", "scraper", "run", "spec.yaml", *args]
        command += ["--max-requests", "0", "--stats", "stats.json"]
        costs = measure(command, folder), measure(command, folder)
        stats = json.loads((folder / "stats.json").read_text())
    if (stats["resumed"], stats["waiting"]) != (True, URLS):
        sys.exit(f"the resumed run does not have all its URLs: {stats}")
    return costs


def main() -> None:
    queued, resumed = queue_and_resume()
    costs = {
        "Crawl 3,000 products": crawl(3_000),
        "Crawl 30,000 products": crawl(30_000),
        f"Queue {URLS:,} URLs": queued,
        "Resume them, and stop again": resumed,
    }
    print("| | Seconds | Peak MB |\n|---|--:|--:|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.seconds:.2f} | {cost.megabytes:.0f} |")


if __name__ == "__main__":
    main()
