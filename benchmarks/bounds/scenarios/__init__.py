"""Each module here is a scenario, with `def rows(bench: Bench, times: int) -> Iterator[Row]`."""
