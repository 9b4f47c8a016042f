"""`scraper failures`."""

import argparse
import json
import marshal
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from scraper.cli.running import declare_spec
from scraper.cli.summary import describe_group
from scraper.cli.terminal import counted, harmless, say
from scraper.load import name_of
from scraper.runtime.kept_pages import read_kept
from scraper.runtime.report import FailureGroup, FailureRecord, group_failures
from scraper.store.location import Location
from scraper.values.failures import Refused, StorageError

Examples = Callable[[FailureGroup], Iterable[FailureRecord]]


def declare(parser: argparse.ArgumentParser) -> None:
    declare_spec(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )
    parser.add_argument("--all", action="store_true", help="list every failure, not a few of each")
    parser.add_argument(
        "--page",
        nargs="?",
        const="",
        metavar="URL",
        help="print the page or the error body of the first failure, or of the one at this URL",
    )


def perform(options: argparse.Namespace) -> int:
    # The spec is not checked: its user may be in the middle of fixing it.
    location = Location.of(name_of(options.spec), options.state)
    store = location.for_reading()
    if store is None:
        raise Refused(f"{options.spec} has no run in {location}")
    if options.page is not None:
        with closing(store):
            _print_page(map(FailureRecord.from_json, store.failures()), location, options.page)
        return 0
    with _failures_by_group() as every:
        with closing(store):
            failures = map(FailureRecord.from_json, store.failures())
            groups = group_failures(failures, every.add if options.all else None)
        examples: Examples = every.of if options.all else lambda group: group.examples
        if options.format == "json":
            _print_json(groups, examples)
            return 0
        for group in groups:
            for line in describe_group(group, examples(group)):
                print(harmless(line))
    failed = counted(sum(group.count for group in groups), "failed flow")
    is_cut = not options.all and any(group.count > len(group.examples) for group in groups)
    say(f"The last run has {failed}{'; --all lists every one' if is_cut else ''}.")
    return 0


def _print_page(failures: Iterable[FailureRecord], location: Location, url: str) -> None:
    kept = list(read_kept(location.folder, "failed"))
    others: dict[str, None] = {}
    for failure in failures:
        if page := next((each.page for each in kept if each.is_of(failure)), None):
            if url in ("", page.url, failure.url):
                say(f"{failure.place}: {failure.located_message}")
                if sys.stdout.isatty():
                    return print(harmless(page.text.replace("\r\n", "\n")))
                sys.stdout.buffer.write(page.body)
                return None
            others[page.url] = None
    listed = "; there are pages for" + "".join(f"\n  {each}" for each in others) if others else ""
    raise Refused(f"no failure of the last run has kept a page{url and f' for {url}'}{listed}")


def _print_json(groups: list[FailureGroup], examples: Examples) -> None:
    """Print one failure at a time, since there may be millions."""
    print("[", end="")
    for number, group in enumerate(groups):
        head = json.dumps({name: v for name, v in vars(group).items() if name != "examples"})
        print(f'{"," if number else ""}\n  {head[:-1]}, "examples": [', end="")
        for at, example in enumerate(examples(group)):
            print(f"{',' if at else ''}\n    {json.dumps(vars(example))}", end="")
        print("\n  ]}", end="")
    print("\n]" if groups else "]")


class _FailuresByGroup:
    """Sorts failures into their groups on disk."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        scratch.execute("CREATE TABLE failures (group_id INTEGER, fields BLOB)")
        scratch.execute("CREATE INDEX by_group ON failures (group_id)")

    def add(self, group: FailureGroup, failure: FailureRecord) -> None:
        fields = marshal.dumps([*vars(failure).values()])
        self._scratch.execute("INSERT INTO failures VALUES (?, ?)", (id(group), fields))

    def of(self, group: FailureGroup) -> Iterator[FailureRecord]:
        query = "SELECT fields FROM failures WHERE group_id = ? ORDER BY rowid"
        for (fields,) in self._scratch.execute(query, (id(group),)):
            yield FailureRecord(*marshal.loads(fields))


@contextmanager
def _failures_by_group() -> Iterator[_FailuresByGroup]:
    try:
        # A nameless database is a temporary file.
        with closing(sqlite3.connect("")) as scratch:
            yield _FailuresByGroup(scratch)
    except sqlite3.Error as error:
        raise StorageError(f"cannot sort the failures in a temporary file: {error}") from None
