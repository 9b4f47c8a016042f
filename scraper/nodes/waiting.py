"""Awaiting something from within a stream's source, which is a plain generator."""

from collections.abc import Awaitable, Callable, Generator
from typing import TypeVar

from scraper.api import Failure, Wait

T = TypeVar("T")


def awaited(call: Callable[[], Awaitable[T]]) -> Generator[Wait, None, T]:
    """`yield from` this gives what `await call()` would, or raises its `Failure` in the source."""
    outcome: list[T | Failure] = []

    async def wait() -> None:
        try:
            outcome.append(await call())
        except Failure as failure:
            outcome.append(failure)

    yield Wait(wait)
    if isinstance(result := outcome[0], Failure):
        raise result
    return result
