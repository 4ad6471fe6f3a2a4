"""How many of the agents' plans were used, to make the tests or during them."""

from collections.abc import Container, Sequence
from typing import Any

from cdv_bench.report.blocks import Section, Table
from cdv_bench.report.wording import share
from cdv_bench.store.description import PlanInfo
from cdv_bench.store.store import Store


def section(plans: Any, store: Store) -> Section:
    rows = [[f"{plan['file']}:{plan['line']}", plan["plan"]] for plan in plans["missed"]]
    missed = [Table("Plans never chosen", ["Where", "Plan"], rows)] if rows else []
    doing = "making or running" if store.description.plans else "making"
    headline = f"{share(plans['covered'], plans['total'])} were chosen while {doing} these tests."
    return Section("Agent plans", headline, details=missed)


def with_live(
    generated: Any, live: Sequence[PlanInfo], chosen: Container[int]
) -> dict[str, object]:
    """The generating agents' coverage, if there is any, with that of the live agents added."""
    before = generated or {"total": 0, "missed": []}
    unchosen = (plan.model_dump() for place, plan in enumerate(live) if place not in chosen)
    total, missed = before["total"] + len(live), [*before["missed"], *unchosen]
    return {"total": total, "covered": total - len(missed), "missed": missed}
