"""Every element of a stream fails, alone or inside a `try`, and the failures are then listed."""

from collections.abc import Iterator

from benchmarks.bounds.bench import Bench, Row

SPEC = """
graphs:
  start:
    - START
  words:
    - read: words.txt
      do: word
  word:
    - let: {number: "${int(item)}"}
"""
STARTS = {
    "Every element fails": "call: words",
    "The same inside a `try` with `retries: 2`": "{try: words, retries: 2}",
}


def rows(bench: Bench, times: int) -> Iterator[Row]:
    count = 1_000_000 * times
    size = f"{count:,} failures"
    with (bench.folder / "words.txt").open("w") as file:
        file.writelines(f"word {number}\n" for number in range(count))
    for work, start in STARTS.items():
        cost = bench.run(SPEC.replace("START", start), "--fresh", exits=[1])
        yield Row(work, size, cost.megabytes, 200, "MB")
    for format in ("json", "text"):
        cost = bench.scraper("failures", "spec.yaml", "--all", "--format", format)
        assert bench.lines("output.log") > count
        yield Row(f"`failures --all --format {format}`", size, cost.megabytes, 200, "MB")
