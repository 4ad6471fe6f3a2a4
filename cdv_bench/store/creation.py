"""A new results folder, which does not stay behind if a mistake comes before its first result."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cdv_bench.core.errors import CdvError
from cdv_bench.store.description import Description
from cdv_bench.store.folder import DATABASE, new_folder
from cdv_bench.store.header import Header
from cdv_bench.store.store import Store


@contextmanager
def created(out: Path | None, header: Header, description: Description) -> Iterator[Store]:
    existing = {each for each in _lineage(out or Path("results")) if each.exists()}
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
        for made in (each for each in _lineage(folder) if each not in existing):
            made.rmdir()
