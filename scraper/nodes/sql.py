"""Querying a database."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from typing import Annotated, Any

from scraper.api import (
    JSON,
    Duration,
    Flow,
    Form,
    Key,
    ListOf,
    Record,
    Scope,
    Service,
    Shape,
    Size,
    Step,
    Template,
    node,
    option,
)
from scraper.lang import syntax
from scraper.nodes.write import is_server, server_address
from scraper.runtime.facts import Queries
from scraper.sql.statement import Statement
from scraper.typing.options import form_of

_NAMED, _LISTED = form_of(dict[str, Template]), form_of(list[Template])
Parameters = Annotated[
    Any,
    Form(
        "{name: template} | [template]",
        {"type": ["object", "array"]},
        lambda tree, reading: (_NAMED if hasattr(tree, "key_spans") else _LISTED).read(
            tree, reading
        ),
    ),
]


@node(
    effect=True,
    fails={"io", "convert", "overrun"},
    example="""
- write: drinks.db
  from: [{name: tea, price: 3}, {name: coffee, price: 4}]
- sql: SELECT name FROM drinks WHERE price < :most
  database: drinks.db
  params: {most: 4}
  as: {name: str}
- log: ${items}""",
)
@dataclass(frozen=True)
class Sql:
    """Run one SQL statement on SQLite or PostgreSQL, and give the list of its rows.

    It sees all that the run has written so far. It may modify, and then takes effect at least once.
    """

    sql: Template
    database: Template = option(help="The path of an SQLite file, or a PostgreSQL URL.")
    params: Parameters | None = option(
        None, help="A value for each `:name`, or a list for the `?`."
    )
    as_: Shape = option(JSON, help="The shape of a row, or of the value in its only column.")
    put: Key = option("items", help="The key for the rows.")
    timeout: Duration = option(written="30s", help="How long the statement may take.")
    max_size: Size = option(written="64MB", help="How large its rows may be, together.")

    def check(self, scope: Scope) -> Step:
        shape = self.as_
        if isinstance(shape, ListOf) and isinstance(shape.item, Record):
            shape = shape.item
        params: Any = self.params or {}
        is_positional = isinstance(params, list)
        statement = Statement(self._text(scope), is_positional, shape, self.timeout, self.max_size)
        given: dict[Any, Any] = dict(enumerate(params) if is_positional else params)
        self._check_statement(scope, statement, given)
        values = {key: scope.data(term) for key, term in given.items()}
        in_order = [values[key] for key in dict.fromkeys(statement.parameters) if key in values]
        is_remote = is_server(scope, self.database)
        database = server_address(scope, self.database) if is_remote else scope.path(self.database)
        put = scope.bind(self.put, ListOf(shape.type))
        scope.note(_Connections)
        scope.note(Queries())
        words = statement.words
        names_a_file = "ATTACH" in words[:1] or ("VACUUM" in words[:1] and "INTO" in words)

        def step(flow: Flow) -> Awaitable[None] | None:
            name = flow.run.state.database_at(database(flow.map), names_a_file)
            parameters = [value(flow.map) for value in in_order]
            tables = flow.run.state.outputs.tables_in(name)
            is_behind = any(table.applied < table.added for table in tables)
            databases = _Connections.of(flow.run).databases

            async def query() -> None:
                if is_behind:
                    await flow.run.state.checkpoint()
                flow.map[put] = await databases.query(name, statement, parameters, tables)

            must_wait = is_behind or any(table.needs_migration for table in tables)
            if must_wait or (rows := databases.query_at_once(name, statement, parameters)) is None:
                return query()
            flow.map[put] = rows
            return None

        return step

    def _text(self, scope: Scope) -> str:
        if isinstance(self.sql, syntax.Constant) and isinstance(self.sql.value, str):
            return self.sql.value
        if not isinstance(self.sql, syntax.Invalid):
            hint = "write `:name` in the query, and give its value in `params`"
            scope.error("bad-query", "a query is literal text, with no template", self.sql, hint)
        return ""

    def _check_statement(self, scope: Scope, statement: Statement, given: dict[Any, Any]) -> None:
        words, wanted = statement.words, statement.parameters
        if not isinstance(self.sql, syntax.Constant):
            return
        problems = []
        # The body of a trigger or a function has statements of its own.
        if not words or (";" in words[:-1] and "BEGIN" not in words[1:]):
            problems.append("`sql` runs exactly one statement")
        elif words[0] == "SET":
            problems.append(
                "`SET` would not reach the next statement, which may run in another session; "
                "name the schema in the query, or use `ALTER ROLE … SET`"
            )
        elif statement.is_positional and len(wanted) != len(given):
            problems.append(f"the query has {len(wanted)} `?`, but `params` lists {len(given)}")
        elif not statement.is_positional:
            problems += [f"`params` has no `{name}`" for name in wanted if name not in given]
            problems += [f"the query has no `:{name}`" for name in given if name not in wanted]
        for problem in problems:
            scope.error("bad-query", problem, self.sql)


class _Connections(Service):
    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        # Imported here, so that checking a spec loads no driver.
        from scraper.sql.databases import Databases

        self.databases = Databases(self.run.vault)
        with closing(self.databases):
            yield
