"""Transcripts kept on disk, from the first run of a test until mutants are screened in it.

Keeping one only saves simulating the test again. So a full disk, a worker on another machine and a
resumed campaign all give the same answers.
"""

import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

from cdv_bench.campaign.campaign import scenario_key
from cdv_bench.core.trace import Event
from cdv_bench.explore.mutation.transcript import Request, Transcript, Turn
from cdv_bench.generate.scenario import Scenario

_MOST_BYTES = 2**30  # and at most half of what is free, since the folder may be in memory


class Transcribed(NamedTuple):
    """A test of the original. `generators` is the state in which it left the global ones."""

    transcript: Transcript | None
    generators: bytes


class TranscriptFolder(NamedTuple):
    """It takes no more once its disk is down to `spare_bytes`, however many workers write."""

    path: Path
    spare_bytes: int = 0

    def save(self, scenario: Scenario, test: Transcribed) -> None:
        draft = self.path / uuid4().hex
        with suppress(OSError, pickle.PicklingError, AttributeError, TypeError):
            content = pickle.dumps(test)
            if shutil.disk_usage(self.path).free - len(content) > self.spare_bytes:
                draft.write_bytes(content)
                draft.replace(self.path / scenario_key(scenario))

    def load(self, scenario: Scenario) -> Transcribed | None:
        path = self.path / scenario_key(scenario)
        with suppress(OSError, pickle.UnpicklingError), path.open("rb") as file:
            return _Unpickler(file).load()
        return None


@contextmanager
def temporary_folder() -> Iterator[TranscriptFolder]:
    with TemporaryDirectory(prefix="cdv-transcripts-", ignore_cleanup_errors=True) as path:
        free = shutil.disk_usage(path).free
        yield TranscriptFolder(Path(path), max(free - _MOST_BYTES, free // 2))


class _Unpickler(pickle.Unpickler):
    """A class of the controller's, such as an enum, must not be imported between tests."""

    def find_class(self, module: str, name: str) -> type:
        for ours in (Transcribed, Request, Turn, Event):
            if (module, name) == (ours.__module__, ours.__name__):
                return ours
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a transcript")
