"""From a file's path to its list of requirements."""

from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.specification.csv_file import read_csv
from cdv_bench.specification.entries import Entry, Specification
from cdv_bench.specification.reqif import read_reqif, read_reqifz

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    ".reqif": read_reqif,
    ".reqifz": read_reqifz,
}


def read_specification(path: Path) -> Specification:
    """Reads CSV or ReqIF, by the file's suffix. No two of its entries may have the same id."""
    if not (reader := _READERS.get(path.suffix.lower())):
        cause = f"a specification ends in {', '.join(_READERS)}. Save it as CSV or as ReqIF"
        raise InputError(cause, Where(path))
    entries: list[Entry] = []
    places: dict[str, Where] = {}
    for entry, where in reader(path):
        if entry.id in places:
            raise InputError(f"the id {entry.id!r} is also at {places[entry.id]}", where)
        places[entry.id] = where
        entries.append(entry)
    if not entries:
        raise InputError("lists no requirements; headings do not count as any", Where(path))
    columns = dict.fromkeys(heading for entry in entries for heading in entry.columns)
    return Specification(file=path.name, columns=list(columns), entries=entries)
