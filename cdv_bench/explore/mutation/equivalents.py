"""The mutants that a user has marked as equivalent, in a file beside the mutated one."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.explore.mutation.mutants import Mutant, compact, mutants_of

FILE_NAME = "equivalent_mutants.toml"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    mutants: list[str]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    equivalent: list[_Entry] = []


class Equivalents(NamedTuple):
    """Each marked mutant's reason, and the marks on these files that fit no mutant any more."""

    reasons: dict[Mutant, str]
    stale: list[str]


def find_equivalents(sources: Mapping[str, str]) -> Equivalents:
    folders = {
        folder: read_marks(folder / FILE_NAME) for folder in {Path(f).parent for f in sources}
    }
    found = Equivalents({}, [])
    for file, text in sources.items():
        marks, own = folders[Path(file).parent], f"{Path(file).name}:"
        named = {compact(mutant.id): mutant for mutant in mutants_of(file, text)}
        for name, reason in marks.items():
            if mutant := named.get(compact(name)):
                found.reasons[mutant] = reason
            elif compact(name).startswith(own):
                found.stale.append(name)
    return found


def read_marks(path: Path) -> dict[str, str]:
    """Reasons by mutant id. There need be no such file."""
    if not path.exists():
        return {}
    text = read_text(path)
    try:
        entries = _File.model_validate(tomllib.loads(text)).equivalent
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"is not TOML: {error}", Where(path)) from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = (
            f"{problem['loc'][-1]}: {problem['msg']}; each [[equivalent]] has a reason and mutants"
        )
        raise InputError(cause, Where(path, _entry_line(text, problem["loc"]))) from None
    return {name: " ".join(entry.reason.split()) for entry in entries for name in entry.mutants}


def _entry_line(text: str, place: Iterable[int | str]) -> int | None:
    headers = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[", line)]
    entry = next((part for part in place if isinstance(part, int)), len(headers))
    return headers[entry] if entry < len(headers) else None
