"""Every element of a stream fails, and the failures are then listed."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

SPEC = """
graphs:
  start:
    - read: words.txt
      do: word
  word:
    - let: {number: "${int(item)}"}
"""


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count = 1_000_000 * times
    size = f"{count:,} failures"
    with (bench.folder / "words.txt").open("w") as file:
        file.writelines(f"word {number}\n" for number in range(count))
    yield Row("Every element fails", size, bench.run(SPEC, exits=[1]).megabytes, 200, "MB")
    for format in ("json", "text"):
        cost = bench.scraper("failures", "spec.yaml", "--all", "--format", format)
        assert bench.lines("output.log") > count
        yield Row(f"`failures --all --format {format}`", size, cost.megabytes, 200, "MB")
