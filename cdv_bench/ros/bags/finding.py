"""Finds every bag under a folder, and decides which files are one recording."""

import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import yaml

from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.bags.storage.files import ENDING, open_file

_METADATA = "metadata.yaml"
# rosbag2 calls a split bag's files NUMBER_NAME_TIME, and up to Kilted NAME_NUMBER.
_NUMBERINGS = (
    re.compile(r"(?P<number>\d+)_(?P<name>.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"),
    re.compile(r"(?P<name>.*)_(?P<number>\d+)"),
)
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".7z")
# A recorder's threads stamp messages a little out of order, so its files may overlap this much.
_SEAM = SECOND // 10
# A recorder goes straight on in its next file. After a longer silence, a new run is likelier.
_LONGEST_PAUSE = 10 * SECOND


class BagFiles(NamedTuple):
    """One recording's `files`, in order. `path` stands for it: its folder, or its first file.

    `notes` tell the user what was decided about it.
    """

    path: Path
    files: tuple[Path, ...]
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.path.is_dir() else _stem(self.path)


class _Part(NamedTuple):
    """`span` is its first and last log time, or None if it has no message that can be read."""

    number: int
    file: Path
    span: tuple[int, int] | None


def find_bags(path: Path, tell: Callable[[str], object] = lambda _: None) -> list[BagFiles]:
    """The bag that `path` is, or all those under it. `tell` hears of what is left unread."""
    if not path.exists():
        raise InputError("no such file or folder", Where(path))
    path = path.parent if path.name == _METADATA else path
    if not path.is_dir():
        return [BagFiles(path, (path,))]
    if not (bags := list(_under(path, set(), tell))):
        raise InputError("is neither a bag nor a folder of bags", Where(path))
    return bags


def _under(folder: Path, seen: set[Path], tell: Callable[[str], object]) -> Iterator[BagFiles]:
    if folder.resolve() in seen:  # a link may lead back up
        return
    seen.add(folder.resolve())
    try:
        # macOS leaves a `._NAME` of attributes beside each file that it copies.
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("._"))
    except OSError as error:
        raise InputError(f"cannot be searched for bags: {error.strerror}", Where(folder)) from None
    files: dict[str, Path] = {}
    for file in (entry for entry in entries if not entry.is_dir()):
        if ENDING.search(file.name):
            # The plain file sorts first. A recorder deletes it only once it has compressed it.
            if (plain := files.setdefault(_plain_name(file), file)) != file:
                tell(f"{file} is taken for a copy of {plain.name}, and is not read.")
        elif not file.exists():
            raise InputError("is a broken link, perhaps to bags; mend or remove it", Where(file))
        elif file.name.lower().endswith(_ARCHIVES) and _may_hold_bags(file):
            cause = "is an archive that may hold bags, which would go unchecked"
            raise InputError(f"{cause}; unpack it, and move it out of this folder", Where(file))
    yield from _bags_of(folder, files, tell)
    for entry in entries:
        if entry.is_dir():
            yield from _under(entry, seen, tell)


def _may_hold_bags(archive: Path) -> bool:
    """True also if its contents cannot be listed."""
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                return any(map(ENDING.search, zipped.namelist()))
        with tarfile.open(archive) as packed:
            return any(ENDING.search(member.name) for member in packed)
    except (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError):
        return True


def _bags_of(folder: Path, files: dict[str, Path], tell: Callable[[str], object]) -> list[BagFiles]:
    listed = {_plain_name(file): file for file in _listed(folder, tell)}
    loose = list(_unlisted([file for name, file in files.items() if name not in listed]))
    if listed:
        note = f"{_METADATA} does not list it, so it is checked as a bag of its own"
        own = BagFiles(folder, tuple(files.get(name, file) for name, file in listed.items()))
        return [own, *(bag._replace(notes=(*bag.notes, note)) for bag in loose)]
    if len(loose) == 1 and _numbered(loose[0].path):  # a killed recorder's folder
        return [loose[0]._replace(path=folder)]
    return loose


def _listed(folder: Path, tell: Callable[[str], object]) -> list[Path]:
    """Before version 4, the list has the folder's name before each file's."""
    if not (metadata := folder / _METADATA).is_file():
        return []
    try:
        described = yaml.load(metadata.read_bytes(), yaml.CSafeLoader)
        names = described["rosbag2_bagfile_information"]["relative_file_paths"]
        return [folder / Path(name).name for name in names]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        tell(f"{metadata} lists no files of a bag, and is not used.")
        return []


def _unlisted(files: Sequence[Path]) -> Iterator[BagFiles]:
    """People number their trials as a recorder does its files, so the times must agree too."""
    families = defaultdict(list)
    for file in files:
        if numbered := _numbered(file):
            families[numbered["name"]].append((int(numbered["number"]), file))
        else:
            yield BagFiles(file, (file,))
    for family in families.values():
        is_alone = len(family) == 1
        parts = [_Part(n, file, None if is_alone else _span(file)) for n, file in sorted(family)]
        runs = [[parts[0]]]
        for part in parts[1:]:
            if _continues(runs[-1][-1], part, is_last=part is parts[-1]):
                runs[-1].append(part)
            else:
                runs.append([part])
        for index, run in enumerate(runs):
            yield _bag_of(run, runs[index - 1][-1] if index else None)


def _continues(before: _Part, part: _Part, is_last: bool) -> bool:
    is_next = part.number == before.number + 1
    if before.span is None or part.span is None:  # the recorder may have only just begun it
        return before.span is not None and is_next and is_last
    pause = part.span[0] - before.span[1]
    return part.span[0] > before.span[0] and -_SEAM <= pause <= (
        _LONGEST_PAUSE if is_next else _SEAM
    )


def _bag_of(run: Sequence[_Part], before: _Part | None) -> BagFiles:
    files, notes = tuple(part.file for part in run), []
    if before:
        notes.append(f"it does not go on from {before.file.name}, so it is a bag of its own")
    if len(files) > 1:
        ends = f"{files[0].name} to {files[-1].name}"
        notes.append(f"the {len(files)} files {ends} follow one another, and are read as one bag")
    return BagFiles(files[0], files, tuple(notes))


def _span(file: Path) -> tuple[int, int] | None:
    try:
        with ExitStack() as opened:
            contents = open_file(file, opened)
    except Exception:  # it is reported when its bag is read
        return None
    return None if contents.is_empty else (contents.start, contents.end)


def _numbered(file: Path) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(_stem(file)) for form in _NUMBERINGS)), None)


def _stem(file: Path) -> str:
    return ENDING.sub("", file.name)


def _plain_name(file: Path) -> str:
    return ENDING.sub(r".\1", file.name)
