"""report.html: one file that needs no network, with Plotly's script inside it."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from importlib.metadata import distribution
from itertools import accumulate, chain
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cdv_bench.check.verdict import VERDICTS
from cdv_bench.report import wording
from cdv_bench.report.blocks import Curves, Listing, Scatters, Table
from cdv_bench.report.diagram import lay_out
from cdv_bench.report.dossiers import packed, paths_in
from cdv_bench.report.failures import kinds, shrinkage
from cdv_bench.report.heatmap import heat_map
from cdv_bench.report.listing import annotated
from cdv_bench.report.provenance import inputs_table
from cdv_bench.report.scatter import lay_out_scatter
from cdv_bench.report.summary import DISCLAIMER, Summary
from cdv_bench.report.tally import Row
from cdv_bench.report.traceability import related_bins
from cdv_bench.report.unshown.view import FINDINGS, TITLE as UNSHOWN
from cdv_bench.store.sections.evidence import in_turn
from cdv_bench.store.store import Store

# These bound the page's size. summary.json has every test and every bin.
MOST = {"failures": 100, "tests": 20_000, "squares": 4096, "lines": 4000, "rows": 500}

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("plots", "viewer", "sensors", "commands", "tests", "page")
_MARKS = {
    "p": {"sign": "✓", "tone": "good", "title": "passed"},
    "f": {"sign": "✗", "tone": "bad", "title": "failed"},
    "i": {"sign": "?", "tone": "warn", "title": "inconclusive"},
    "n": {"sign": "·", "tone": "soft", "title": "not checked"},
}


def page(summary: Summary, store: Store) -> str:
    environment, failing = _environment(), _failing(summary)
    environment.globals.update(paths_in=partial(paths_in, folder=summary.folder))
    template = environment.get_template("page.html")
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return template.render(
        summary=summary,
        tally=summary.tally,
        failing=failing,
        fold_of=partial(_fold_of, summary, failing),
        kinds=kinds(summary)[: MOST["failures"]],
        replayable={row.name for row in summary.tally.rows if row.replayable},
        growth=_growth(summary),
        tests=_tests(summary, store),
        related=lambda requirement: related_bins(summary.tally, requirement),
        inputs=inputs_table(summary.runs),
        style=_inline(_TEMPLATES / "page.css"),
        plotly=_inline(Path(str(plotly))),
        script=_inline(*(_TEMPLATES / f"{name}.js" for name in _SCRIPTS)),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(wording=wording, MOST=MOST, VERDICTS=VERDICTS, DISCLAIMER=DISCLAIMER)
    environment.globals.update(
        heat_map=heat_map, annotated=annotated, lay_out=lay_out, shrinkage=shrinkage
    )
    environment.globals.update(lay_out_scatter=lay_out_scatter, FINDINGS=FINDINGS, UNSHOWN=UNSHOWN)
    environment.tests["scatters"] = lambda block: isinstance(block, Scatters)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["listing"] = lambda block: isinstance(block, Listing)
    return environment


def _inline(*files: Path) -> Markup:
    return Markup("\n".join(file.read_text(encoding="utf-8") for file in files))


def _failing(summary: Summary) -> list[Row]:
    """The failing tests that get a fold: each cause in turn, replayed ones first."""
    rows = {row.name: row for row in in_turn(kind.rows for kind in kinds(summary))}
    # A script may fail though no requirement does, and is then of no kind.
    rows |= {row.name: row for row in summary.tally.rows if row.status != "passed"}
    ordered = sorted(rows.values(), key=lambda row: row.name not in summary.evidence)
    return ordered[: MOST["failures"]]


def _fold_of(summary: Summary, failing: list[Row], requirement: str) -> str:
    """The id of the fold that best shows a requirement failing."""
    small = filter(None, (kind.shrunk for kind in kinds(summary)[: MOST["failures"]]))
    folds = chain(
        (f"shrunk-{n}" for n, test in enumerate(small, 1) if test.requirement == requirement),
        (f"failure-{n}" for n, row in enumerate(failing, 1) if requirement in row.failures),
    )
    return next(folds, "failures")


def _tests(summary: Summary, store: Store) -> dict[str, object]:
    """Where there is not room for all, failing tests and those with a worst margin come first."""
    requirements = summary.tally.requirements
    rows = sorted(summary.tally.rows, key=lambda row: row.status == "passed")
    named = {counts.worst_test for counts in requirements.values()}
    named |= {*summary.evidence, *summary.passes}
    by_need = sorted((row.name for row in rows), key=lambda name: name not in named)
    kept = by_need[: MOST["tests"]]
    listed = set(kept)
    return {
        "tests": [
            (row.name, row.status, round(row.simulated_s, 1), letters, int(row.replayable))
            for row in rows
            if row.name in listed
            for letters in ["".join(row.verdicts.get(name, "n")[0] for name in requirements)]
        ],
        "marks": _MARKS,
        "dossiers": packed(store, kept),
        "folder": str(summary.folder.absolute()),
    }


def _growth(summary: Summary) -> Curves:
    tally, files = summary.tally, summary.code.files.values()
    exercised_at = (requirement.exercised_at for requirement in tally.requirements.values())
    reached = {
        "Requirements exercised": filter(None, exercised_at),
        "Bins": chain.from_iterable(point.closed_at.values() for point in tally.points.values()),
        "Statements": chain.from_iterable(file.first_runs().values() for file in files),
        "Transitions": summary.machines.taken_at.values(),
    }
    curves = [
        (kind, *_steps(reached[kind], total, len(tally.rows)))
        for kind, (_, total) in summary.coverage.items()
        if kind in reached
    ]
    return Curves("Coverage against tests run", "Tests run", "Covered (%)", curves, (0, 103))


def _steps(reached_at: Iterable[int], total: int, tests: int) -> tuple[list[int], list[float]]:
    gains = Counter(iter(reached_at))
    numbers = sorted({0, *gains, tests})
    reached = accumulate(gains[number] for number in numbers)
    return numbers, [round(100 * so_far / total, 1) for so_far in reached]
