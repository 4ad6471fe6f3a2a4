"""Opens one file of a bag, by the ending of its name."""

import re
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from cdv_bench.ros.bags.storage.compression import unpack
from cdv_bench.ros.bags.storage.contents import Contents
from cdv_bench.ros.bags.storage.mcap import open_mcap
from cdv_bench.ros.bags.storage.sqlite import open_sqlite

# Also the forms that cannot be read, so that they are refused and not passed over.
ENDING = re.compile(r"\.(mcap|db3|bag)(\.(?:zstd?|lz4|gz|xz|bz2|active))?$", re.IGNORECASE)

_OPENERS = {"mcap": open_mcap, "db3": open_sqlite}
_COMPRESSIONS = {".zstd": "zstd", ".zst": "zstd", ".lz4": "lz4"}


def open_file(path: Path, opened: ExitStack) -> Contents:
    """The file stays open until `opened` closes. A damaged one can raise nearly anything."""
    if not (ending := ENDING.search(path.name.lower())):
        raise ValueError("it is not a .mcap or .db3 file")
    storage, packing = ending.groups()
    if storage == "bag":
        raise ValueError("it is a ROS 1 bag; convert it with rosbags-convert")
    if not packing:
        return _OPENERS[storage](path, opened)
    if packing not in _COMPRESSIONS:
        raise ValueError(f"a {packing} file is not read; make it a plain .{storage} file")
    plain = Path(opened.enter_context(TemporaryDirectory()), path.stem)
    with path.open("rb") as source, plain.open("wb") as target:
        is_whole = unpack(source, target, _COMPRESSIONS[packing])
    contents = _OPENERS[storage](plain, opened)
    return contents if is_whole else contents._replace(is_cut=True)
