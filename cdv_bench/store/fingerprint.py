"""Telling whether two campaigns, or two machines, have the same bench and controller."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from cdv_bench.generate.scenario import Setup


def fingerprint(setup: Setup, simulated: bool = True) -> dict[str, str]:
    """Of the files that decide a setup's results."""
    from cdv_bench.run.loading import sources

    return fingerprint_of(sources(setup, simulated))


def fingerprint_of(files: Iterable[Path]) -> dict[str, str]:
    """A hash for each file's name. Folders and line ends differ by checkout, so do not count."""
    contents: dict[str, list[bytes]] = {"cdv_bench itself": [version("cdv_bench").encode()]}
    for file in files:
        text = file.read_bytes().replace(b"\r\n", b"\n")
        contents.setdefault(file.name, []).append(sha256(text).digest())
    return {
        name: sha256(b"".join(sorted(hashes))).hexdigest()[:16] for name, hashes in contents.items()
    }


def changed_files(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    return [f"{name} is not the same" for name in names]
