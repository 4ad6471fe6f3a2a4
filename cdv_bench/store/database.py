"""campaign.db: its tables, its version, and SQLite's errors in a user's terms."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from cdv_bench.core.errors import BenchError, InputError, Where

FORMAT = 1
_APPLICATION = int.from_bytes(b"CDVB")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE sections (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE jobs (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE sittings (started REAL PRIMARY KEY, ended REAL NOT NULL);
CREATE TABLE tests (
    position INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    status TEXT NOT NULL,
    scenario TEXT,
    result TEXT NOT NULL
);
CREATE INDEX failing ON tests (position) WHERE status != 'passed';
"""
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")


def create(path: Path, facts: Mapping[str, str]) -> None:
    """Make the file under another name first, so that it never exists without its facts."""
    draft = path.with_name(".draft")
    draft.unlink(missing_ok=True)
    with explained(path), closing(sqlite3.connect(draft)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" + _SCHEMA)
        connection.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())
        connection.commit()
    draft.replace(path)


def connect(path: Path, writing: bool) -> sqlite3.Connection:
    if not path.is_file():
        raise InputError(f"is not a results folder: it has no {path.name}", Where(path.parent))
    with explained(path):
        connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)
        connection.execute("PRAGMA trusted_schema = OFF")
        _check_format(connection, path)
        if writing:
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    return connection


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if application != _APPLICATION:
        raise InputError("was not written by cdv-bench", Where(path))
    if version > FORMAT:
        cause = f"has format {version}, and this cdv-bench reads up to {FORMAT}; upgrade cdv_bench"
        raise InputError(cause, Where(path))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") in _DAMAGED:
            raise InputError(f"is damaged: {error}", Where(path)) from None
        cause = f"{error}. Finished tests are kept: make room, then add --resume"
        raise BenchError(cause, Where(path)) from None
