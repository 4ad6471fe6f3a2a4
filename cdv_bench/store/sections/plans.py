"""The section `plans`: which of the agents' plans were never chosen."""

from pydantic import BaseModel

from cdv_bench.store.description import PlanInfo

SECTION = "plans"


class PlanCoverage(BaseModel):
    total: int = 0
    covered: int = 0
    missed: list[PlanInfo] = []

    @classmethod
    def of(cls, total: int, missed: list[PlanInfo]) -> "PlanCoverage":
        return cls(total=total, covered=total - len(missed), missed=missed)
