"""How likely each requirement is to be violated, beside the distributions that this assumes."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from pydantic import TypeAdapter

from cdv_bench.report.blocks import Block, Cell, JunitCase, Listing, Section, Table
from cdv_bench.report.wording import counted, quantity, replay_command
from cdv_bench.store.sections.estimate import DISTRIBUTIONS, Assumed, Estimate, Rate
from cdv_bench.store.store import Store

_ENDINGS = {
    "complete": "",
    "claim_lost": " It stopped early, since the tests planned could no longer show the bound.",
    "interrupted": " It was interrupted, so the intervals are wider ones that hold at any stop.",
}
_MEANING = (
    "Errors and inconclusive tests count as failures. A test counts once, however often it fails. "
    "The rates for each activation and hour are those for each test, divided by the mean that the "
    "plain tests had. Their intervals leave out the error of that mean, so the confidence is that "
    "of the rate for each test alone."
)
_PROVISO = ", if the margin foretells every failure"
_STEERED = (
    "Most tests were steered towards failure and then weighted, so the counts of failed tests in "
    "this report are not rates."
)


def section(content: object, store: Store) -> Section:
    estimates = TypeAdapter(dict[str, Estimate]).validate_python(content)
    first = next(iter(estimates.values()))
    confidence = f"{100 * first.confidence:.10g}% confidence"
    ending = _ENDINGS[list(estimates.values())[-1].ending]
    if any(found.steering for found in estimates.values()):
        headline = f"By the rare method, at {confidence}.{ending} {_STEERED} {_MEANING}"
    else:
        tests = counted(first.simulations, "independent test")
        headline = f"{tests}, by the plain method, at {confidence}.{ending} {_MEANING}"
    blocks: list[Block] = [_rates(estimates), *_steering(estimates, store)]
    # A merge may carry the section, but its exit code is about all of its tests.
    claimed = bool(first.below) and store.finished and store.header.command == "estimate"
    objections = {name: _objection(name, found) for name, found in estimates.items()}
    problems = list(filter(None, objections.values()))
    provisos = {name: _proviso(found) for name, found in estimates.items() if not objections[name]}
    for proviso in sorted(set(provisos.values())) if claimed else ():
        shown = ", ".join(name for name in provisos if provisos[name] == proviso)
        how = "Estimated" if proviso else "Shown"
        blocks.append(Listing(f"{how} to be under {first.below:g} a test{proviso}", [shown]))
    if problems and not claimed:
        blocks.append(Listing("Not shown", problems))
    assumed = TypeAdapter(list[Assumed]).validate_python(store.section(DISTRIBUTIONS) or [])
    rows = [[row.of, row.follows] for row in assumed]
    blocks.append(Table("The figures hold only for these distributions", ["Of", "Drawn as"], rows))
    if not claimed:
        return Section("Estimate", headline, blocks)
    cases = [
        JunitCase(
            f"{name} under {first.below:g}{_proviso(estimates[name])}",
            "failure" if why else "passed",
            why,
        )
        for name, why in objections.items()
    ]
    claim = f"Under {first.below:g} at {confidence}"
    if doubted := [found.steering for found in estimates.values() if _proviso(found)]:
        plain_upper = max(steering.plain_upper for steering in doubted if steering)
        claim += f"{_PROVISO} (otherwise only under {_up(plain_upper)})"
    return Section("Estimate", headline, blocks, [], problems, [("estimate", cases)], claim=claim)


def _proviso(found: Estimate) -> str:
    """What a steered bound rests on, unless the plain tests alone would give it too."""
    plain_upper = found.steering.plain_upper if found.steering else 0.0
    return _PROVISO if found.method == "rare" and plain_upper >= (found.below or 0) else ""


def _steering(estimates: dict[str, Estimate], store: Store) -> Iterator[Block]:
    for name, found in estimates.items():
        if not (steering := found.steering):
            continue
        plain = counted(steering.plain_tests, "plain test")
        if steering.fallback:
            text = f"{steering.fallback[0].upper()}{steering.fallback[1:]}."
            lines = [text, f"Its figures are those of the {plain} alone."]
            yield Listing(f"{name} could not be estimated by steering", lines)
        else:
            worth = f"{steering.effective_failures:,.0f}"
            lines = [
                f"It took {counted(found.simulations, 'test')}, whose weighted failures are worth "
                f"{worth} counted ones.",
                "It can miss a failure that the margin does not foretell. For those, the "
                f"{plain} give a bound of only {_up(steering.plain_upper)}.",
            ]
            yield Listing(f"What the estimate of {name} rests on", lines)
        if test := steering.likeliest_failure:
            command = replay_command(store.failure_path(test))
            yield Listing(f"The likeliest failure of {name} that was seen", [test], command)


def _objection(name: str, found: Estimate) -> str:
    if found.unsupported:
        return f"Nothing can be claimed of {name}: {found.unsupported}."
    if found.below is None or found.upper < found.below:
        return ""
    tests = counted(found.plain_tests, "plain test" if found.steering else "test")
    evidence = f"with {found.failures:,} of {tests} against it"
    if found.method == "rare":
        evidence = f"estimated at {quantity(found.probability)}"
    text = (
        f"{name} is not shown to be under {found.below:g}: {evidence}, "
        f"it may be as high as {_up(found.upper)}."
    )
    if found.probability >= found.below:
        return text
    if found.failures:
        return f"{text} A new estimate with more --tests and another --seed may show it."
    how = " by the plain method" if found.steering else ""
    return f"{text} That bound takes {found.tests_needed:,} tests without a failure{how}."


def _rates(estimates: dict[str, Estimate]) -> Table:
    rows: list[list[str | Cell]] = []
    for name, found in estimates.items():
        per_test = Rate(rate=found.probability, lower=found.lower, upper=found.upper)
        doubts = {"in error": found.errors, "inconclusive": found.inconclusive}
        failures = [f"{found.failures:,}", *(f"({n:,} {why})" for why, n in doubts.items() if n)]
        failures += ["(steered)"] if found.method == "rare" else []
        bad = _objection(name, found) if found.below else found.failures
        rows.append(
            [
                Cell(name, "warn" if found.unsupported else "bad" if bad else "good"),
                "\n".join(failures),
                "no claim" if found.unsupported else _rate(per_test),
                _rate(found.per_activation),
                _rate(found.per_hour),
            ]
        )
    columns = ["Req.", "Failures", "Per test", "Per activation", "Per simulated hour"]
    return Table("Rates of violation, with their intervals", columns, rows, ["Failures"])


def _rate(rate: Rate | None) -> str:
    if rate is None:
        return "–"
    lower = float(Context(3, ROUND_FLOOR).create_decimal(repr(rate.lower)))
    return f"{quantity(rate.rate)} ({lower:g} to {_up(rate.upper)})"


def _up(bound: float) -> str:
    """Rounded outwards, so that what is printed is still a bound."""
    return f"{float(Context(4, ROUND_CEILING).create_decimal(repr(bound))):g}"
