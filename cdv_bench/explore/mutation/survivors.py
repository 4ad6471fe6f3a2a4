"""The mutants that an earlier run left alive."""

import json
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.store.sections.mutation import SECTION, Score


def survivors_in(path: Path) -> list[str]:
    """Their ids, from a results folder, its `summary.json`, or the file of `--json`."""
    file = path / "summary.json" if path.is_dir() else path
    text = read_text(file)
    try:
        content = json.loads(text)
        score = Score.model_validate(content.get(SECTION, content))
    except (ValueError, AttributeError, RecursionError):
        raise InputError("holds no mutation score", Where(file)) from None
    if not score.survived:
        raise InputError("no mutant survived in this run", Where(file))
    return [fate.id for fate in score.mutants if fate.status == "survived"]
