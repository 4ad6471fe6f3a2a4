"""Arguments that are a number or a domain to draw one from: their checks, and their wording."""

from math import isfinite

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.domains import Choice, Domain, Range
from cdv_bench.sim.part import Amount


def most_of(amount: object, signed: bool = False) -> float:
    """The greatest value of a number or a domain. None may be below zero, unless `signed`."""
    if isinstance(amount, Choice | Range):
        parts = amount.classes if isinstance(amount, Choice) else (amount.low, amount.high)
        return max(most_of(part, signed) for part in parts)
    if not (isinstance(amount, int | float) and isfinite(amount) and (signed or amount >= 0)):
        wanted = "a finite number" if signed else "a number from 0 up"
        raise InputError(f"an amount is {wanted}, or a domain of them; got {amount!r}", caller())
    return amount


def least_of(amount: object) -> float:
    """The least value of a number or a domain."""
    if isinstance(amount, Choice):
        return min(map(least_of, amount.classes))
    return most_of(amount.low if isinstance(amount, Range) else amount, signed=True)


def amount_text(amount: Amount) -> str:
    """For the report's assumptions."""
    if isinstance(amount, Range):
        return f"{amount.low:g} to {amount.high:g}"
    if isinstance(amount, Choice):
        return " or ".join(k if isinstance(k, str) else amount_text(k) for k in amount.classes)
    return repr(amount) if isinstance(amount, Domain) else f"{amount:g}"
