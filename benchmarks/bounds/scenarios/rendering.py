"""A long crawl of pages that Chromium builds."""

from collections import defaultdict
from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row
from benchmarks.measure import measure
from benchmarks.process_tree import watching_memory
from benchmarks.rendered.course import our_crawl, shop
from benchmarks.shop.course import ROWS, verify


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count = 2000 * times
    url, truth, _ = bench.stack.enter_context(shop(count))
    (bench.folder / ROWS).touch()
    # Memory rises and falls as tabs are replaced, so the peaks of whole quarters are compared.
    peaks: dict[int, float] = defaultdict(float)

    def note(megabytes: float) -> None:
        quarter = min(3, 4 * bench.lines(ROWS) // count)
        peaks[quarter] = max(peaks[quarter], megabytes)

    with watching_memory(note):
        measure(our_crawl(url, "chromium-headless-shell"), bench.folder)
    verify("scraper", bench.folder / ROWS, truth)
    size = f"{count:,} pages"
    yield Row("Rendering, with all of Chromium's processes", size, max(peaks.values()), 1000, "MB")
    yield Row(
        "Its peak in the last quarter, against the first", size, peaks[3] / peaks[0], 1.15, "×"
    )
