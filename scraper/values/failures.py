"""The expected errors: one flow fails, a run is refused, or storage cannot be written."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

Kind = Literal[
    "http", "network", "missing", "convert", "index", "arithmetic", "io", "late", "overrun", "user"
]


class Failure(Exception):
    """A declared business failure. It ends one flow, never the run.

    `cause` is the message without what differs from flow to flow (a URL, a value), so that
    failures can be grouped by it.
    """

    def __init__(self, kind: Kind, message: str, *, cause: str | None = None) -> None:
        super().__init__(message)
        self.kind: Kind = kind
        self.message = message
        self.cause = cause or message


class PartialFailure(Failure):
    """Some parts of a step's work have failed, such as some rows of a page.

    Where the flow can, it goes on with `result` at the key `put`. A retry then runs the step again
    with `parts`, which is JSON that says what is left to do. Elsewhere it is the first failure.
    A node that raises it says so with `scope.note(PartialFailure)`.
    """

    put = ""

    def __init__(self, failures: list[Failure], result: list[Any], parts: Any) -> None:
        super().__init__(failures[0].kind, failures[0].message, cause=failures[0].cause)
        self.failures, self.result, self.parts = failures, result, parts


class Refused(Exception):
    """A run cannot begin or resume. Nothing has been touched, and the message says what to do."""


class StorageError(Exception):
    """The journal or an output cannot be written. The run stops at its last checkpoint."""


def first_in(error: BaseException) -> BaseException:
    """The first exception inside however many groups."""
    return first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def drop_tracebacks(error: BaseException) -> None:
    """Let go of the frames that an error, and those that led to it, have passed through.

    The frames hold pages. Often they hold the error too, and such a cycle waits for the collector.
    """
    errors: list[BaseException | None] = [error]
    while errors:
        if (each := errors.pop()) is not None:
            errors += each.__cause__, each.__context__
            errors += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            each.__traceback__ = each.__cause__ = each.__context__ = None


@contextmanager
def unwrap_errors() -> Iterator[None]:
    """Let a `Refused` or a `StorageError` out as it is, not wrapped by nurseries."""
    try:
        yield
    except BaseExceptionGroup as group:
        known, others = group.split((StorageError, Refused))
        if others or not known:
            raise
        error = first_in(known)
        raise error from error.__cause__
