"""What the tables of all databases have in common."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar

import orjson

from scraper.formats.format import Unusable
from scraper.formats.jsons import as_array, as_lines
from scraper.formats.layout import MISSING_SINCE, OWN_TABLES, Layout
from scraper.outputs.output import Context, Output, State, Steps, changed_by_hand
from scraper.outputs.paths import Target

BATCHES = f"{OWN_TABLES}batches"
REJECTED = f"{OWN_TABLES}rejected"
LOCK_SECONDS = 30
_PARSED_AT_ONCE = 500


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parsed(lines: Sequence[bytes]) -> Iterator[Any]:
    groups = (lines[at : at + _PARSED_AT_ONCE] for at in range(0, len(lines), _PARSED_AT_ONCE))
    return chain.from_iterable(map(orjson.loads, map(as_array, groups)))


class DatabaseTable(Output):
    """An output that is a table, with the bookkeeping that makes a batch safe to write twice.

    The transaction that writes a batch also stores the run's row count in `BATCHES`, so a resumed
    run can tell whether it was committed. Rows that the table refuses go to `REJECTED`.
    """

    _PLACEHOLDER: ClassVar[str]  # what precedes the number of a parameter
    _NOW: ClassVar[str]  # SQL for the current time
    _REJECTED_COLUMNS: ClassVar[str]

    applied = 0  # how many of this run's rows the database has committed
    _rejected_earlier = 0  # before this round

    def __init__(self, context: Context, name: str, place: Target, layout: Layout) -> None:
        super().__init__(context, name, place, layout)
        self._table = layout.table or ""
        self._encode = as_lines

    def state(self) -> State:
        own = {"applied": self.applied, "rejected": self.rejected}
        return super().state() | own | {"rejected_earlier": self._rejected_earlier}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.applied, self.rejected = state["applied"], state["rejected"]
        self._rejected_earlier = state.get("rejected_earlier", 0)

    def _pending_keys(self) -> bytes:
        rows, unique = parsed(self.pending.splitlines()), self.layout.unique
        if len(unique) == 1:  # The usual case, at half the cost.
            [name] = unique
            return bytes(as_lines({name: row[name]} for row in rows))
        return bytes(as_lines({name: row[name] for name in unique} for row in rows))

    def begin_round(self) -> None:
        super().begin_round()
        self._rejected_earlier = self.rejected

    @property
    def can_sweep(self) -> bool:
        """A row that was rejected may have been meant to replace one with another key."""
        return super().can_sweep and self.rejected == self._rejected_earlier

    def sweep(self) -> Steps:
        self._sweep(list(dict.fromkeys(self._keys or ())))
        return ()

    def _sweep(self, keys: Sequence[bytes]) -> None:
        """`keys` are JSON records of the `unique` columns."""
        raise NotImplementedError

    def _sweep_statement(self, now: str) -> str:
        """Up to the condition that a row, called `old`, is missing. `now` is SQL."""
        if self.layout.missing == "delete":
            return f"DELETE FROM {self._sql_name()} AS old WHERE true"
        since = MISSING_SINCE
        return f"UPDATE {self._sql_name()} AS old SET {since} = {now} WHERE {since} IS NULL"

    def _require_addable(self, lacking: Sequence[str]) -> None:
        if names := ", ".join(f"`{name}`" for name in lacking if not self.layout.may_add(name)):
            raise Unusable(f"table `{self._table}` has no column for {names}")

    def publish(self) -> Steps:
        if not self.committed:
            self.create()
        return ()

    def create(self) -> None:
        """Make the table if it is missing. Any thread may do so, at any time."""
        raise NotImplementedError

    @property
    def needs_migration(self) -> bool:
        return False

    def migrate(self) -> None:
        """Bring the rows that the table had before this run into the form of those it gets.

        Any thread may do so, at any time.
        """

    def _sql_name(self, table: str | None = None) -> str:
        """The quoted name of this table, or of another in its schema."""
        return quoted(table or self._table)

    def _exists(self, database: Any, table: str | None = None) -> bool:
        raise NotImplementedError

    def _ensure(self, database: Any, columns: str, table: str | None = None) -> None:
        # In PostgreSQL, `IF NOT EXISTS` needs the right to create even where the table exists.
        if not self._exists(database, table):
            database.execute(f"CREATE TABLE {self._sql_name(table)} ({columns})")

    def _record_batch(self, database: Any, faults: Sequence[tuple[bytes, str]]) -> int:
        """Store the refused rows and the run's progress. Returns its total of refused rows."""
        p, rejected = self._PLACEHOLDER, self.rejected + len(faults)
        if faults:
            self._ensure(database, self._REJECTED_COLUMNS, REJECTED)
            database.cursor().executemany(
                f"INSERT INTO {self._sql_name(REJECTED)} VALUES ({self._NOW}, {p}1, {p}2, {p}3)",
                [(self._table, line.decode(), reason) for line, reason in faults],
            )
        columns = "run text, output text, rows bigint, rejected bigint, PRIMARY KEY (run, output)"
        self._ensure(database, columns, BATCHES)
        database.execute(
            f"INSERT INTO {self._sql_name(BATCHES)} VALUES ({p}1, {p}2, {p}3, {p}4) "
            f"ON CONFLICT (run, output) DO UPDATE SET rows = {p}3, rejected = {p}4",
            (self.context.token, self.key, self.committed, rejected),
        )
        return rejected

    def _check_progress(self, database: Any) -> int:
        """How many of this run's rows the database has, or `Unusable` if it has lost some."""
        progress, p = None, self._PLACEHOLDER
        if self._exists(database, BATCHES):
            where = f"run = {p}1 AND output = {p}2"
            query = f"SELECT rows, rejected FROM {self._sql_name(BATCHES)} WHERE {where}"
            progress = database.execute(query, (self.context.token, self.key)).fetchone()
        rows, self.rejected = progress or (0, 0)
        if rows not in (self.applied, self.committed):
            raise changed_by_hand("replaced by another copy")
        if rows and not self._exists(database):
            raise Unusable(f"table `{self._table}` was dropped after this run wrote to it")
        return int(rows)
