"""How the reports word when a campaign ran and on what. A merge or a resume has several runs."""

from collections.abc import Iterable, Sequence

from cdv_bench.report.blocks import Table
from cdv_bench.store.provenance import Checkout, Provenance


def provenance_facts(runs: Sequence[Provenance], simulated: bool) -> dict[str, str]:
    """By label. The first release stored none."""
    if not runs:
        return {"Date, version and commit": "not recorded"}
    dates = sorted(run.date.replace("T", " ").replace("+00:00", " UTC") for run in runs)
    controller = _commits(run.controller for run in runs)
    return {
        "Date": " to ".join(dict.fromkeys([dates[0], dates[-1]])),
        "Version": ", ".join(dict.fromkeys(f"cdv_bench {run.version}" for run in runs)),
        "Controller's commit": controller if simulated else "not known from a recording",
        "Bench's commit": _commits(run.bench for run in runs),
    }


def input_hashes(runs: Sequence[Provenance]) -> list[tuple[str, str]]:
    """Each file with its hash. One that differed between the runs comes once for each."""
    return list(dict.fromkeys(pair for run in runs for pair in run.inputs.items()))


def inputs_table(runs: Sequence[Provenance]) -> Table:
    return Table("Inputs", ["File", "SHA-256"], input_hashes(runs))


def _commits(of_runs: Iterable[list[Checkout]]) -> str:
    texts = (" and ".join(map(str, checkouts)) or "not in git" for checkouts in of_runs)
    return "; ".join(dict.fromkeys(texts))
