"""Conditions that are all but always true, and so make a property that cannot fail."""

import re
from collections.abc import Iterator

from cdv_bench.check.invariant import opposite
from cdv_bench.check.signals import Condition, Signal
from cdv_bench.core.errors import InputError, caller

_ARITHMETIC = re.compile(r"\(\{\} [-+*/]+ \{\}\)|rate of \{\}|\|\{\}\||(highest|lowest) \{\}")


def demanded_flags(demand: Condition, is_denied: bool = False) -> Iterator[Signal]:
    """The numbers that help to meet a demand by not being zero."""
    if demand.flag is not None:
        yield from () if is_denied else (demand.flag,)
    elif isinstance(negated := opposite(demand), Condition):
        yield from demanded_flags(negated, not is_denied)
    for part in (*demand.conjuncts, *demand.disjuncts):
        yield from demanded_flags(part, is_denied)


def refuse_quantities(demand: Condition) -> None:
    """A quantity is hardly ever zero, so as a demand it would all but always be met."""
    for flag in demanded_flags(demand):
        if flag.unit or _ARITHMETIC.fullmatch(flag.form):
            kind = f"in {flag.unit}" if flag.unit else "a number"
            cause = f"'{flag}' is {kind}, not true or false; compare it with a limit"
            raise InputError(cause, caller())


def refuse_absence(awaited: Condition, advice: str) -> None:
    """Whoever waits for an event not to happen has to wait for one sample at most."""
    if (absent := _absent_event(awaited)) is not None:
        raise InputError(f"'{absent}' lasts one sample, so is soon absent; {advice}", caller())


def _absent_event(awaited: Condition) -> Condition | None:
    if isinstance(negated := opposite(awaited), Condition) and negated.instant:
        return negated
    parts = [*map(_absent_event, (*awaited.conjuncts, *awaited.disjuncts))]
    found = [event for event in parts if event is not None]
    return found[0] if found and (awaited.disjuncts or len(found) == len(parts)) else None


def follows_from(answer: Condition, trigger: Condition) -> bool:
    """Whether the answer is the trigger itself, or has it as an alternative."""
    return answer.key == trigger.key or any(follows_from(it, trigger) for it in answer.disjuncts)
