"""The rows of a text that is in memory, read as those of a file are."""

import io
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from scraper.formats.format import Unusable
from scraper.formats.reading.evidence import Evidence, NeedsSurvey, Stage
from scraper.formats.reading.reader import Bad, Chunk, Reading
from scraper.values.failures import Failure


def rows_in(text: str, reading: Reading, log: Callable[[str], None]) -> list[Any]:
    """All the rows, or a failure for the first that does not fit."""
    data, reading = text.encode(errors="replace"), replace(reading, encoding="utf-8")
    log = cache(log)  # A survey reads the header again, and would repeat its remarks.

    def chunks(evidence: Evidence) -> Iterator[Chunk]:
        return reading.reader(log, evidence).chunks(io.BufferedReader(io.BytesIO(data)), None)

    def rows(evidence: Evidence) -> list[Any]:
        found = []
        for chunk in chunks(evidence):
            for row in () if chunk.is_clean else chunk.rows:
                if isinstance(row, Bad):
                    message = f"line {row.number}: {row.failure.message}"
                    raise Failure(row.failure.kind, message, cause=row.failure.cause)
            found += chunk.rows
        return found

    try:
        try:
            return rows(Evidence(Stage.UNSURVEYED))
        except NeedsSurvey:
            deque(chunks(evidence := Evidence(Stage.SURVEYING)), maxlen=0)
            evidence.stage = Stage.SURVEYED
            return rows(evidence)
    except Unusable as error:
        raise Failure("convert", f"cannot read the {reading.format}: {error}") from None
