"""Writing rows."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, cast

from scraper.api import (
    SECRET,
    STR,
    Expr,
    Failure,
    Flow,
    Form,
    ListOf,
    Nullable,
    Scope,
    Step,
    Template,
    node,
    option,
)
from scraper.formats.layout import FORMATS, MISSING_SINCE, NO_REMOTE_DATABASE, layout_for
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.nodes import missing_rows
from scraper.nodes.terms import as_written, literal_end, local_or_remote
from scraper.outputs.address import SCHEMES, DatabaseUrl
from scraper.runtime.facts import Destination, Shortcut
from scraper.typing.places import Place
from scraper.values.types import NEVER
from scraper.values.urls import REMOTE_FILE

Format = Annotated[str, Form(" | ".join(FORMATS), {"enum": list(FORMATS)}, lambda t, _: t.value)]


@node(
    effect=True,
    fails={"io", "convert"},
    example="- each: [{name: tea, price: 3}]\n- write: drinks.csv",
)
@dataclass(frozen=True)
class Write:
    """Add a record, or each of a list of records, to a file or a table, exactly once.

    The extension gives the format, and the type gives the columns. `"-"` prints JSON Lines.
    A `postgresql://` URL, which may be a secret, takes a `table`. A file may be at
    `s3://`, `gs://`, `az://` or `sftp://`.
    """

    write: Template
    from_: Template = option(written="${item}", help="What to write.")
    format: Format | None = option(None, help="The format, where the extension does not say it.")
    append: bool = option(False, help="Keep the rows that the file had before this run.")
    table: str | None = option(None, help="The table of a database. Default: the file's stem.")
    unique: tuple[str, ...] = option(
        (), help="Columns that identify a row, which replaces an earlier one, from any run."
    )
    missing: Literal["delete", "mark"] | None = option(
        None,
        help="With `unique`: what to do with the rows that an ok run did not write.",
    )

    def check(self, scope: Scope) -> Step:
        is_remote = self.format == "postgres" or is_server(scope, self.write)
        path = (
            server_address(scope, self.write) if is_remote else local_or_remote(scope, self.write)
        )
        value = scope.data(self.from_)
        is_list = isinstance(value.type, ListOf)
        row = value.type.item if isinstance(value.type, ListOf) else value.type
        if isinstance(row, Nullable) and row.item is not NEVER:
            hint = "`keep` only what is `!= null` first"
            scope.error("maybe-null", f"a row cannot be null, and this is {row}", self.from_, hint)
            row = NEVER
        try:
            layout = layout_for(
                "" if is_remote else literal_end(scope, self.write, bool(self.format)),
                row,
                format="postgres" if is_remote else self.format,
                zone=scope.zone,
                append=self.append,
                table=self.table and str(self.table),
                unique=[str(column) for column in self.unique],
                missing=self.missing and str(self.missing),
            )
        except Failure as failure:
            scope.error("bad-output", failure.message, self.write)
            return lambda flow: None
        if layout.traits.extra and not is_remote:
            scope.needs(*layout.traits.extra, self.write)
        if layout.format == "sqlite" and REMOTE_FILE.match(syntax.literal_start(self.write)):
            scope.error("bad-output", NO_REMOTE_DATABASE, self.write)
        if self.missing and not path.is_static and path.type is not NEVER:
            scope.error("bad-output", "with `missing`, only args can vary the path", self.write)
        destination = Destination(path, layout, self.write.span)
        scope.note(destination)

        def write(flow: Flow, to: str, rows: list[Any]) -> None:
            if self.missing == "mark":
                rows = [{**row, MISSING_SINCE: None} for row in rows]
            flow.run.effects.write(flow.lineage, to, destination.layout, rows)

        def step(flow: Flow) -> None:
            rows = value(flow.map)
            write(flow, path(flow.map), rows if is_list else [rows])

        def write_many(flow: Flow, rows: list[Any]) -> None:
            write(flow, path(flow.run.args), rows)

        if path.is_static and not is_list:
            scope.note(Shortcut(value, write_many))

        return step

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        """Give all the writes to one output a layout that holds the rows of each."""
        outputs: defaultdict[object, list[Destination]] = defaultdict(list)
        for fact in (fact for fact in facts if isinstance(fact, Destination)):
            name = os.path.normpath(as_written(fact.path.term))
            if fact.layout.row is not NEVER and name != "-":
                outputs[name, fact.layout.table].append(fact)
        for first, *others in outputs.values():
            layout = first.layout
            for other in others:
                if joined := layout.joined(other.layout):
                    layout = joined
                    continue
                message = f"this output is given {other.layout} here"
                note = f"and {layout} at {first.span}"
                yield Diagnostic("output-conflict", message, other.span, None, (note,))
            for destination in (first, *others):
                destination.layout = layout
        if swept := [writes for writes in outputs.values() if writes[0].layout.missing]:
            yield from missing_rows.review([each for each in facts if type(each) is Place], swept)


def is_server(scope: Scope, term: syntax.Syntax) -> bool:
    """Whether a database is named by a URL or a secret, and so is no file."""
    if syntax.literal_start(term).startswith(SCHEMES):
        return True
    return not isinstance(term, syntax.Constant) and scope.expr(term).type is SECRET


def server_address(scope: Scope, term: syntax.Syntax) -> Expr:
    scope.needs("psycopg", "postgres", term)
    url = scope.expr(term, STR, SECRET)
    if not url.is_static and url.type is not NEVER:
        scope.error("bad-value", "the URL of a database can only depend on args and `env`", term)
    named = lru_cache(maxsize=1)(DatabaseUrl)
    address = cast(Expr, lambda values: named(url(values)))
    vars(address).update(vars(url))
    return address
