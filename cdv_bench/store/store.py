"""A campaign's results: one SQLite file, one writer, one transaction per test."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ValidationError

from cdv_bench.core.errors import CdvError, InputError, Where
from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.input_states import Inputs, add_inputs
from cdv_bench.run.result import TestResult
from cdv_bench.store import database
from cdv_bench.store.description import Description
from cdv_bench.store.folder import (
    DATABASE,
    file_stem,
    lock,
    new_folder,
    require_unused,
    write_whole,
)
from cdv_bench.store.header import Header

Model = TypeVar("Model", bound=BaseModel)
_FAILING = "status != 'passed'"


class StoredTest(NamedTuple):
    """`key` is a hash of what was run. A test that came from a recording has no scenario."""

    position: int
    key: str
    scenario: Scenario | None
    result: TestResult


def key_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


class Store:
    """Opens a results folder, to read unless it is given the folder's lock."""

    def __init__(self, folder: Path, held: IO[bytes] | None = None) -> None:
        self.folder = folder
        self._path = folder / DATABASE
        self._held = held
        self._db = database.connect(self._path, writing=held is not None)
        self._started = time.time()
        self._shown = "TRUE"
        self.header = self._parse(Header, self._value("facts", "header"))

    @classmethod
    def create(cls, folder: Path, header: Header, description: Description) -> Self:
        facts = {"header": header.model_dump_json(), "description": description.model_dump_json()}
        with ExitStack() as undo:
            held = undo.enter_context(lock(folder))
            require_unused(folder, resumable=header.command not in ("merge", "monitor"))
            database.create(folder / DATABASE, facts | {"finished": "false"})
            undo.pop_all()
        return cls(folder, held)

    @cached_property
    def description(self) -> Description:
        return self._parse(Description, self._value("facts", "description"))

    @property
    def finished(self) -> bool:
        """False while the campaign runs, and after it was interrupted or killed."""
        return self._value("facts", "finished") == "true"

    @property
    def inputs(self) -> Inputs | None:
        """What the tests read as they ran. None if no record of that was kept."""
        return json.loads(self._value("facts", "inputs") or "null")

    @property
    def wall_s(self) -> float:
        """From the first test's start to the last one's end, without the gap before a resume."""
        return next(self._rows("SELECT total(ended - started) FROM sittings"))[0]

    def __len__(self) -> int:
        return next(self._rows("SELECT count(*) FROM tests"))[0]

    def results(self, only_failing: bool = False) -> Iterator[TestResult]:
        """Streamed, in generation order."""
        rows = self._rows(f"SELECT result FROM tests {self._in_order(only_failing)}")
        return (self._parse(TestResult, text) for (text,) in rows)

    def tests(self, only_failing: bool = False) -> Iterator[StoredTest]:
        """Streamed, in generation order."""
        return self._tests(self._in_order(only_failing))

    def abridge(self, most: int) -> None:
        """Stream only the first `most` tests and the first `most` failing ones from now on."""
        first = "position IN (SELECT position FROM tests WHERE {} ORDER BY position LIMIT {:d})"
        self._shown = f"({first.format('TRUE', most)} OR {first.format(_FAILING, most)})"

    def test(self, name: str) -> StoredTest:
        for test in self._tests("WHERE name = ?", name):
            return test
        raise InputError(f"is damaged: it lacks the test {name!r}", Where(self._path))

    def test_at(self, position: int) -> StoredTest | None:
        return next(self._tests("WHERE position = ?", position), None)

    def failure_path(self, name: str, suffix: str = ".json") -> Path:
        return self.folder / "failures" / f"{file_stem(name)}{suffix}"

    def section(self, name: str) -> Any:
        """What a command added to the results under this name, or None."""
        return json.loads(self._value("sections", name) or "null")

    def sections(self) -> dict[str, Any]:
        rows = self._rows("SELECT name, json FROM sections ORDER BY name")
        return {name: json.loads(text) for name, text in rows}

    def job(self, key: str) -> str | None:
        return next(self._rows("SELECT json FROM jobs WHERE key = ?", key), [None])[0]

    def start_timing(self, already_s: float = 0.0) -> None:
        self._started = time.time() - already_s

    def add(self, test: StoredTest, output: str = "") -> TestResult:
        """Keep a test, and its files if it did not pass. A name that is taken gets a suffix."""
        position, key, scenario, result = self._named_apart(test)
        self.add_compiled(result.compiled)
        if scenario and result.status != "passed":
            write_whole(self.failure_path(result.name), scenario.to_text())
            if output:
                write_whole(self.failure_path(result.name, ".log"), output)
        texts = (scenario and scenario.model_dump_json(), result.model_dump_json())
        with self._transaction():
            row = (position, result.name, key, result.status, *texts)
            self._db.execute("INSERT INTO tests VALUES (?, ?, ?, ?, ?, ?)", row)
            self._db.execute("REPLACE INTO sittings VALUES (?, ?)", (self._started, time.time()))
        return result

    def remove(self, name: str) -> None:
        for suffix in (".json", ".log"):
            self.failure_path(name, suffix).unlink(missing_ok=True)
        with self._transaction():
            self._db.execute("DELETE FROM tests WHERE name = ?", (name,))

    def set_aside(self, first: int = 0) -> Path:
        """Drop the tests from a position on, and what was made of them. Gives a copy's folder."""
        places = (self.folder / "superseded" / str(number) for number in count(1))
        copy = next(place for place in places if not place.exists())
        copy.mkdir(parents=True)
        with database.explained(self._path), closing(sqlite3.connect(copy / DATABASE)) as other:
            self._db.backup(other)
            other.execute("PRAGMA journal_mode = DELETE")
        if (failures := self.folder / "failures").is_dir():
            shutil.copytree(failures, copy / failures.name)
        dropped = self._rows(f"SELECT name FROM tests WHERE {_FAILING} AND position >= ?", first)
        files = [self.failure_path(name, end) for (name,) in dropped for end in (".json", ".log")]
        with self._transaction():
            self._db.execute("DELETE FROM tests WHERE position >= ?", (first,))
            self._db.execute("DELETE FROM sections")
            if not first:
                self._db.execute("DELETE FROM jobs")
                self._db.execute("DELETE FROM sittings")
                self._db.execute("DELETE FROM facts WHERE name = 'inputs'")
        for file in (*files, *failures.glob("*.shrunk.json")):
            file.unlink(missing_ok=True)
        return copy

    def add_inputs(self, new: Inputs) -> None:
        """Call it before adding the results that rest on them."""
        known = self.inputs or {}
        add_inputs(known, new)
        self._put("facts", "inputs", json.dumps(known))

    def add_compiled(self, files: Mapping[str, CompiledFile]) -> None:
        """Describe C and C++ files. Call it before adding the results that ran them."""
        known = self.description.compiled if files else {}
        new = {name: file for name, file in files.items() if known.get(name) != file}
        if edited := [name for name in new if name in known and known[name].text != new[name].text]:
            raise InputError("has changed since the campaign began", Where(edited[0]))
        joined = {name: file.joined(known.get(name, file)) for name, file in new.items()}
        if any(known.get(name) != file for name, file in joined.items()):
            known |= joined
            self.put_description(self.description)

    def put_description(self, description: Description) -> None:
        self._put("facts", "description", description.model_dump_json())
        self.description = description

    def put_section(self, name: str, content: object) -> None:
        """Add JSON data, which summary.json and the reports show."""
        self._put("sections", name, json.dumps(content))

    def put_job(self, key: str, text: str) -> None:
        self._put("jobs", key, text)

    def put_header(self, header: Header) -> None:
        self._put("facts", "header", header.model_dump_json())
        self.header = header

    def mark(self, finished: bool) -> None:
        self._put("facts", "finished", json.dumps(finished))

    def close(self) -> None:
        if self._held:
            # Leaves one file, which opens on a read-only disk. With a reader about, the log stays.
            with suppress(sqlite3.OperationalError):
                self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._db.close()
        if self._held:
            self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _named_apart(self, test: StoredTest) -> StoredTest:
        if not any(self._rows("SELECT 1 FROM tests WHERE name = ?", test.result.name)):
            return test
        name = {"name": f"{test.result.name}~{test.position}"}
        scenario = test.scenario and test.scenario.model_copy(update=name)
        renamed = test._replace(scenario=scenario, result=test.result.model_copy(update=name))
        return self._named_apart(renamed)

    def _in_order(self, only_failing: bool) -> str:
        return f"WHERE {self._shown} AND {_FAILING if only_failing else 'TRUE'} ORDER BY position"

    def _tests(self, clause: str, *values: object) -> Iterator[StoredTest]:
        rows = self._rows(f"SELECT position, key, scenario, result FROM tests {clause}", *values)
        for position, key, saved, result in rows:
            scenario = self._parse(Scenario, saved) if saved else None
            yield StoredTest(position, key, scenario, self._parse(TestResult, result))

    def _value(self, table: str, name: str) -> str:
        return next(self._rows(f"SELECT json FROM {table} WHERE name = ?", name), [""])[0]

    def _put(self, table: str, name: str, text: str) -> None:
        with self._transaction():
            self._db.execute(f"REPLACE INTO {table} VALUES (?, ?)", (name, text))

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with database.explained(self._path):
            for row in self._db.execute(query, values):  # noqa: UP028, it would close the cursor
                yield row

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with database.explained(self._path), self._db:
            yield

    def _parse(self, model: type[Model], text: str) -> Model:
        try:
            return model.model_validate_json(text)
        except ValidationError as error:
            cause = f"is damaged: a stored {model.__name__}: {error.errors()[0]['msg']}"
            raise InputError(cause, Where(self._path)) from None


@contextmanager
def created(out: Path | None, header: Header, description: Description) -> Iterator[Store]:
    """A new results folder, which goes again if a mistake comes before its first result."""
    existing = {place for place in _lineage(out or Path("results")) if place.exists()}
    folder = out or new_folder(description.name)
    with Store.create(folder, header, description) as store:
        try:
            yield store
        except CdvError:
            if not len(store):
                _remove(folder, existing)
            raise


def _lineage(folder: Path) -> list[Path]:
    return [folder.absolute(), *folder.absolute().parents]


def _remove(folder: Path, existing: set[Path]) -> None:
    for file in (*folder.glob(f"{DATABASE}*"), folder / ".lock"):
        file.unlink()
    with suppress(OSError):
        for made in (place for place in _lineage(folder) if place not in existing):
            made.rmdir()
