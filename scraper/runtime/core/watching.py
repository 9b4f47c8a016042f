"""Learning how a step has ended, whether it did so at once or after a wait."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any

from scraper.runtime.context import Turn


def when_done(signal: Any, tell: Callable[[Any], None]) -> Any:
    """What to return for a step's signal, so that `tell` gets its final signal or its exception."""
    if signal.__class__ is Turn:
        return replace(signal, send=lambda flow, request: _told(signal.send(flow, request), tell))
    if isinstance(signal, Coroutine):
        return _told(signal, tell)
    tell(signal)
    return signal


async def _told(waiting: Awaitable[Any], tell: Callable[[Any], None]) -> Any:
    try:
        signal = await waiting
    except Exception as error:
        tell(error)
        raise
    tell(signal)
    return signal
