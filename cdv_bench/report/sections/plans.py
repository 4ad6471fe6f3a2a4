"""How many of the agents' plans were used, to make the tests or during them."""

from collections.abc import Container, Sequence

from cdv_bench.report.blocks import Section, Table
from cdv_bench.report.wording import share
from cdv_bench.store.description import PlanInfo
from cdv_bench.store.sections.plans import PlanCoverage
from cdv_bench.store.store import Store


def section(content: object, store: Store) -> Section:
    plans = PlanCoverage.model_validate(content)
    rows = [[f"{plan.file}:{plan.line}", plan.plan] for plan in plans.missed]
    missed = [Table("Plans never chosen", ["Where", "Plan"], rows)] if rows else []
    doing = "making or running" if store.description.plans else "making"
    headline = f"{share(plans.covered, plans.total)} were chosen while {doing} these tests."
    return Section("Agent plans", headline, details=missed)


def with_live(
    generated: object, live: Sequence[PlanInfo], chosen: Container[int]
) -> dict[str, object]:
    """The generating agents' coverage, if there is any, with that of the live agents added."""
    before = PlanCoverage.model_validate(generated or {})
    unchosen = (plan for place, plan in enumerate(live) if place not in chosen)
    return PlanCoverage.of(before.total + len(live), [*before.missed, *unchosen]).model_dump()
