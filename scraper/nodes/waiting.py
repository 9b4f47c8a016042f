"""Awaiting something from within a stream's source, which is a plain generator."""

from collections.abc import Awaitable, Callable, Generator
from typing import TypeVar

from scraper.api import Failure, Wait

T = TypeVar("T")


def awaited(call: Callable[[], Awaitable[T]], *also: type[Exception]) -> Generator[Wait, None, T]:
    """`yield from` this gives what `await call()` would.

    A `Failure`, or an exception of the kinds in `also`, is raised in the source.
    """
    outcome: list[T | Exception] = []
    kinds: tuple[type[Exception], ...] = Failure, *also

    async def wait() -> None:
        try:
            outcome.append(await call())
        except kinds as error:
            outcome.append(error)

    yield Wait(wait)
    if isinstance(result := outcome[0], Exception):
        raise result
    return result
