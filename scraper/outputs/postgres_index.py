"""The index through which `unique` finds the row to replace in a PostgreSQL table.

It is a B-tree on the key's columns. A B-tree takes no entry of more than 2,704 bytes, so a table
with a longer key has a hash index on its widest column instead.
"""

from collections.abc import Sequence
from contextlib import suppress

from psycopg import errors

from scraper.outputs.postgres_connection import Connection
from scraper.outputs.tables import quoted

_INDEXED = """
    SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = to_regclass($1) AND attname = ANY($2)"""
_AS_WE_MAKE_IT = """
    SELECT indexrelid::regclass::text
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = to_regclass($1) AND amname = 'btree' AND relname ~ '_idx[0-9]*$'
        AND NOT indisunique AND NOT relispartition AND indpred IS NULL AND indexprs IS NULL
        AND indnatts = cardinality($2::name[])
        AND $2 <@ ARRAY(
            SELECT attname FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey))"""


def ensure_index(database: Connection, table: str, key: Sequence[str]) -> None:
    if database.execute(_INDEXED, [table, list(key)]).fetchone():
        return
    columns = [quoted(name) for name in key]
    # Rows are found without an index too, in a view or in a table that is someone else's.
    with suppress(errors.InsufficientPrivilege, errors.WrongObjectType), database.transaction():
        try:
            with database.transaction():
                database.execute(f"CREATE INDEX ON {table} ({', '.join(columns)})")
        except errors.ProgramLimitExceeded:
            widths = ", ".join(f"coalesce(max(octet_length({c}::text)), 0)" for c in columns)
            [found] = database.execute(f"SELECT {widths} FROM {table}").fetchall()
            widest = columns[found.index(max(found))]
            database.execute(f"CREATE INDEX ON {table} USING hash ({widest})")


def drop_btree(database: Connection, table: str, key: Sequence[str]) -> None:
    """Drop the B-tree that `ensure_index` makes. One that is unique or has a chosen name stays."""
    for (index,) in database.execute(_AS_WE_MAKE_IT, [table, list(key)]).fetchall():
        database.execute(f"DROP INDEX {index}")
