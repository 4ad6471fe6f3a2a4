"""A user's bench and controller, packed for a machine that may not have them."""

from pathlib import Path
from typing import NamedTuple, Self

from cdv_bench.core.files import shipped
from cdv_bench.generate.scenario import Setup
from cdv_bench.store.fingerprint import fingerprint
from cdv_bench.store.relocation import Relocation

MAX_BYTES = 64 * 2**20


class BenchArchive(NamedTuple):
    """`files` are the user's, by absolute path. `install` is where cdv_bench's own lie."""

    setup: Setup
    fingerprint: dict[str, str]
    files: dict[str, bytes]
    install: tuple[str, ...]

    @classmethod
    def pack(cls, setup: Setup) -> Self:
        from cdv_bench.run.loading import sources

        install = _install()
        named = ".py" in setup.bench or ".py" in (setup.controller or "")
        users = [f for f in sources(setup) if named and not any(map(f.is_relative_to, install))]
        if sum(file.stat().st_size for file in users) > MAX_BYTES:
            users = []  # they must be there already, which the fingerprint checks
        return cls(setup, fingerprint(setup), {str(f): f.read_bytes() for f in users}, install)

    def unpack(self, folder: Path) -> Relocation:
        """Copy the files into a folder, unless they are here already; and say where all went."""
        moves = dict(zip(self.install, _install(), strict=True))
        if not all(_holds(Path(name), content) for name, content in self.files.items()):
            for name, content in self.files.items():
                copy = folder / name.lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                moves[name] = str(copy)
        return Relocation(moves)


def _install() -> tuple[str, ...]:
    data = (shipped(name) for name in ("agents", "models", "worlds"))
    return tuple(map(str, (Path(__file__).resolve().parents[1], *data)))


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.read_bytes() == content
