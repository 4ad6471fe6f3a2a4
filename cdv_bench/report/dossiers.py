"""What the page shows of a test that is opened: its actions, draws, bins, margins and command."""

import gzip
import json
import shlex
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from pathlib import Path

from cdv_bench.generate.domains import Value
from cdv_bench.report.wording import moment, printable, quantity
from cdv_bench.store.sections.scripts import SECTION as SCRIPTS, ScriptRun, script_runs
from cdv_bench.store.store import Store, StoredTest

_MOST_BYTES = 600_000  # compressed: what a page of 10 MB has left beside its plots and pictures
_LONGEST_TEXT = 1000


def packed(store: Store, names: Iterable[str]) -> str:
    """As many of these tests as fit, one JSON line each, gzipped and in base 64."""
    units = {requirement.id: requirement.unit for requirement in store.description.requirements}
    scripts = script_runs(store.section(SCRIPTS))
    with gzip.GzipFile(fileobj=(kept := BytesIO()), mode="wb", compresslevel=6, mtime=0) as lines:
        for name in names:
            if kept.tell() > _MOST_BYTES:
                break
            dossier = _dossier(store.test(name), units, scripts.get(name, []))
            lines.write(f"{json.dumps(dossier)}\n".encode())
    return b64encode(kept.getvalue()).decode()


def _dossier(
    test: StoredTest, units: Mapping[str, str], scripts: Sequence[ScriptRun]
) -> dict[str, object]:
    scenario, result = test.scenario, test.result
    starts = [f"{start:.2f} s" for start in result.step_starts]
    tables = {
        "Scripts": [[run.name, run.outcome, run.where, run.message] for run in scripts],
        "Notes": [[note] for note in result.notes],
        "Requirements": [
            [
                name,
                found.verdict.replace("_", " "),
                quantity(found.margin, units.get(name, "")),
                f"{found.failure.cause} ({moment(found.failure)})"
                if found.failure
                else "; ".join(found.warnings),
            ]
            for name, found in result.judgements.items()
        ],
        "Actions": [
            [starts[place] if place < len(starts) else "–", step.action, _listed(step.draws)]
            for place, step in enumerate(scenario.steps if scenario else ())
        ],
        "Draws": [
            [name, _shown(value)] for name, value in (scenario.draws if scenario else {}).items()
        ],
        "Bins": [[point, ", ".join(bins)] for point, bins in result.bins.items() if bins],
        "Error": [[result.error.kind, result.error.message]] if result.error else [],
    }
    return {
        "name": result.name,
        "command": shlex.join(result.command),
        "tables": {
            title: [[printable(cell[:_LONGEST_TEXT]) for cell in row] for row in rows]
            for title, rows in tables.items()
            if rows
        },
    }


def _listed(draws: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in draws.items())


def _shown(value: Value) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def paths_in(command: str, folder: Path) -> list[tuple[str, str]]:
    """Each path of a command that lies in the results folder: as typed, and what follows the
    folder in it. The page points these at wherever the folder is when it is opened."""
    root = str(folder.absolute())
    inside = (word for word in shlex.split(command) if f"{word}/".startswith(f"{root}/"))
    return [(shlex.quote(word), word.removeprefix(root)) for word in inside]
