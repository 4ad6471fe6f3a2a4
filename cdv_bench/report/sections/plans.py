"""How many of the agents' plans the generated tests used."""

from typing import Any

from cdv_bench.report.blocks import Section, Table
from cdv_bench.report.wording import share
from cdv_bench.store.store import Store


def section(plans: Any, store: Store) -> Section:
    rows = [[f"{plan['file']}:{plan['line']}", plan["plan"]] for plan in plans["missed"]]
    missed = [Table("Plans never chosen", ["Where", "Plan"], rows)] if rows else []
    headline = f"{share(plans['covered'], plans['total'])} were chosen while making these tests."
    return Section("Agent plans", headline, details=missed)
