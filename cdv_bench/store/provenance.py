"""When a campaign ran and on what, so that a report can be tied to the code that it is about."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import file_digest
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from cdv_bench.core.errors import is_framework

_GIT_SECONDS = 30  # a checkout on a stalled network disk must not hold up the campaign
# A git hook sets these, and they would point git at the hook's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Checkout(BaseModel):
    """A git repository, by its folder's name. `error` is why git could not give the `commit`."""

    repository: str
    commit: str | None = None
    uncommitted_changes: bool | None = None
    error: str | None = None

    def __str__(self) -> str:
        if self.error:
            return f"unknown in {self.repository} ({self.error})"
        state = "with" if self.uncommitted_changes else "no"
        return f"{self.commit or 'none yet'} in {self.repository}, {state} uncommitted changes"


class Provenance(BaseModel):
    """`date` is when the run began. `inputs` has each file's SHA-256, by a path from the bench."""

    date: str
    version: str
    controller: list[Checkout]
    bench: list[Checkout]
    inputs: dict[str, str]


def provenance(folder: Path, inputs: Iterable[Path], controller: Sequence[Path]) -> Provenance:
    """Of a run that begins now. `folder` is the bench's, and `controller` some of the `inputs`."""
    files = sorted({file.resolve() for file in inputs if file.is_file()})
    folder, own = folder.resolve(), {file.resolve() for file in controller}
    of_bench = [file for file in files if file.is_relative_to(folder) and file not in own]
    return Provenance(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        version=version("cdv_bench"),
        controller=checkouts(file for file in files if file in own),
        bench=checkouts(of_bench),
        inputs={os.path.relpath(file, folder): _sha256(file) for file in files},
    )


def with_files_read(runs: Sequence[Provenance], read: Mapping[str, str] | None) -> list[Provenance]:
    """Adds the other files that the tests opened, of which a store has the hashes' first digits."""
    known = {digest[:16] for run in runs for digest in run.inputs.values()}
    known.add("absent")  # the state of a file that was only looked for
    named = ((*name.partition(":"), state) for name, state in sorted((read or {}).items()))
    others = {
        file: state
        for kind, _, file, state in named
        if kind == "file" and state not in known and not is_framework(file)
    }
    return _with_inputs(runs, others)


def with_given_files(runs: Sequence[Provenance], files: Iterable[Path]) -> list[Provenance]:
    """Adds bags or scripts, by their whole paths. An unreadable one is its own test's error."""
    readable = (file.resolve() for file in files if file.is_file() and os.access(file, os.R_OK))
    return _with_inputs(runs, {str(file): _sha256(file) for file in readable})


def _with_inputs(runs: Sequence[Provenance], more: Mapping[str, str]) -> list[Provenance]:
    latest = [run.model_copy(update={"inputs": {**run.inputs, **more}}) for run in runs[-1:]]
    return [*runs[:-1], *latest]


def checkouts(files: Iterable[Path]) -> list[Checkout]:
    """The repositories that hold these files."""
    by_root: dict[Path, list[str]] = {}
    for file in files:
        if root := next((place for place in file.parents if (place / ".git").exists()), None):
            by_root.setdefault(root, []).append(str(file))
    return [found for root, names in by_root.items() if (found := _checkout(root, names))]


def _checkout(root: Path, files: list[str]) -> Checkout | None:
    try:
        listed = _git(root, "ls-files", "-t", "--cached", "--others", "--exclude-standard", *files)
        if not listed:  # git ignores them, as it does a build, so no commit says what they are
            return None
        status = _git(root, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    except subprocess.CalledProcessError as error:
        return Checkout(repository=root.name, error=error.stderr.partition("\n")[0] or str(error))
    except (OSError, subprocess.TimeoutExpired) as error:
        return Checkout(repository=root.name, error=f"git did not run: {type(error).__name__}")
    commit = next(line.split()[2] for line in status if line.startswith("# branch.oid"))
    is_edited = any(not line.startswith("#") for line in status)
    return Checkout(
        repository=root.name,
        commit=None if commit == "(initial)" else commit,
        uncommitted_changes=is_edited or any(line.startswith("?") for line in listed),
    )


def _git(root: Path, *arguments: str) -> list[str]:
    return subprocess.run(
        ["git", "--no-optional-locks", "--literal-pathspecs", "-C", root, *arguments],
        env={name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_GIT_SECONDS,
        check=True,
    ).stdout.splitlines()


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return file_digest(opened, "sha256").hexdigest()
