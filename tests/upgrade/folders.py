"""A working folder as text files that can be kept in version control, and back.

A database becomes NAME.sql and any other binary file NAME.hex. The state folder becomes `state`.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

STATE = Path(".scraper/spec")
# These matter only while a process is running.
LEFT_OUT = ("lock", "crumb", "running", "-wal", "-shm")


def pack(working, kept):
    for file in sorted(working.rglob("*")):
        if file.is_dir() or file.name.endswith(LEFT_OUT):
            continue
        name, data = file.relative_to(working), file.read_bytes()
        if name.is_relative_to(STATE):
            name = "state" / name.relative_to(STATE)
        if data.startswith(b"SQLite format 3"):
            name, data = f"{name}.sql", "".join(f"{s};\n" for s in _statements(file)).encode()
        elif not _is_text(data):
            name, data = f"{name}.hex", data.hex().encode() + b"\n"
        # A project may be moved together with its state, so any folder will do.
        _write(kept / name, data.replace(bytes(working), b"/project"))


def unpack(kept, working):
    for file in (each for each in kept.rglob("*") if each.is_file()):
        name = file.relative_to(kept)
        path = working / (STATE / name.relative_to("state") if name.parts[0] == "state" else name)
        if file.suffix == ".sql":
            _write(path.with_suffix(""), b"")
            with closing(sqlite3.connect(path.with_suffix(""))) as database:
                database.executescript(f"BEGIN; {file.read_bytes().decode()} COMMIT;")
        elif file.suffix == ".hex":
            _write(path.with_suffix(""), bytes.fromhex(file.read_text()))
        else:
            _write(path, file.read_bytes())
    date_inputs(working)


def date_inputs(working):
    """A half-read input has to keep its time of modification, which version control does not."""
    for path in working.glob("ids.csv"):
        os.utime(path, (1_700_000_000, 1_700_000_000))


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _statements(path):
    """Unlike `iterdump`, this keeps the format number and leaves JSON readable."""
    with closing(sqlite3.connect(path)) as database:
        for pragma in ("application_id", "user_version"):
            yield f"PRAGMA {pragma} = {database.execute(f'PRAGMA {pragma}').fetchone()[0]}"
        schema = "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL"
        for kind, name, definition in database.execute(schema).fetchall():
            yield definition
            for row in database.execute(f'SELECT * FROM "{name}"') if kind == "table" else ():
                yield f'INSERT INTO "{name}" VALUES ({", ".join(map(_literal, row))})'


def _literal(value):
    match value:
        case bytes() if _is_text(value):
            return f"CAST({_literal(value.decode())} AS BLOB)"
        case bytes():
            return f"X'{value.hex()}'"
        case str():
            return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def _is_text(data):
    return data.decode(errors="replace").replace("\n", "").isprintable() and data.isascii()
