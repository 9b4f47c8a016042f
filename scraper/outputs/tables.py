"""What the tables of all databases have in common."""

from __future__ import annotations

from scraper.formats.format import Unfit
from scraper.formats.jsons import as_lines
from scraper.formats.layout import OWN_TABLES, Layout
from scraper.outputs.output import Context, Output, State, changed_by_hand
from scraper.outputs.paths import Target

BATCHES = f"{OWN_TABLES}batches"
REJECTED = f"{OWN_TABLES}rejected"
LOCK_SECONDS = 30


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class DatabaseTable(Output):
    """A batch is applied in one transaction with the number of rows that the run has come to.

    A row that the table refuses goes to another table in that transaction, with the reason.
    """

    applied = 0  # rows

    def __init__(self, context: Context, name: str, place: Target, layout: Layout) -> None:
        super().__init__(context, name, place, layout)
        self._table = layout.table or ""
        self._encode = as_lines

    def state(self) -> State:
        return {"applied": self.applied, "rejected": self.rejected}

    def restore(self, state: State) -> None:
        self.applied, self.rejected = state["applied"], state["rejected"]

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

    def _accept_progress(self, mark: tuple[int, int] | None, has_table: bool) -> int:
        """The number of this run's rows that the database has seen, by its row in `BATCHES`."""
        rows, self.rejected = mark or (0, 0)
        if rows not in (self.applied, self.committed):
            raise changed_by_hand("replaced by another copy")
        if rows and not has_table:
            raise Unfit(f"table `{self._table}` was dropped after this run wrote to it")
        return rows
