"""What the facilitator itself keeps for scripts: data, and triggers."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from cdv_bench.core.clock import Clock, nanos
from cdv_bench.core.errors import Where, unknown
from cdv_bench.core.files import read_text
from cdv_bench.otml.traffic import Unmet
from cdv_bench.terms.syntax import TermParser
from cdv_bench.terms.terms import TRUE, Struct, Term, has_functor, is_atom, show, text_of
from cdv_bench.terms.unify import Bindings, match, rename, resolve

_KINDS = ("comm", "data", "time")
_RECURRENCES = {"when": 1, "whenever": inf}


def parameter(params: Term, name: str, default: Any = None) -> Any:
    """The argument of `name(Value)` in a list of parameters. A bare `name` is true."""
    found = (term for term in params if has_functor(term, name)) if type(params) is tuple else ()
    return next((term.args[0] if term.args else TRUE for term in found), default)  # type: ignore[union-attr]


@dataclass(eq=False)
class _Trigger:
    kind: str
    condition: Term
    action: Term
    params: Term
    left: float


class Triggers:
    """`act` is given a trigger's action, with the variables that its condition bound."""

    def __init__(self, clock: Clock, act: Callable[[Term], None]) -> None:
        self._clock, self._act = clock, act
        self._armed: list[_Trigger] = []

    def add(self, kind: Term, condition: Term, action: Term, params: Term) -> bool:
        if text_of(kind) not in _KINDS:
            raise unknown("trigger type", text_of(kind), _KINDS)
        recurrence = parameter(params, "recurrence", 1)
        times = _RECURRENCES.get(text_of(recurrence)) if is_atom(recurrence) else recurrence
        if not (isinstance(times, int | float) and times > 0):
            raise Unmet(f"recurrence is when, whenever or a count, not {show(recurrence)}")
        trigger = _Trigger(text_of(kind), *rename((condition, action)), params, times)  # type: ignore[call-arg]
        if trigger.kind == "time":
            self._schedule(trigger)
        self._armed.append(trigger)
        return True

    def remove(self, kind: Term, condition: Term, action: Term, _params: Term) -> bool:
        for trigger in self._armed:
            held = (Struct(trigger.kind), trigger.condition, trigger.action)
            if match((kind, condition, action), held) is not None:
                self._armed.remove(trigger)
                return True
        return False

    def notice(self, kind: str, term: Callable[[], Term], change: str = "") -> bool:
        """Fire those that an event, or a change of data, meets. True if there was one."""
        fired = False
        for trigger in [trigger for trigger in self._armed if trigger.kind == kind]:
            on = parameter(trigger.params, "on", Struct(change))
            wanted = not change or Struct(change) in (on if type(on) is tuple else (on,))
            if wanted and (bindings := match(trigger.condition, term())) is not None:
                self._fire(trigger, bindings)
                fired = True
        return fired

    def _fire(self, trigger: _Trigger, bindings: Bindings) -> None:
        trigger.left -= 1
        if trigger.left <= 0:
            self._armed.remove(trigger)
        self._act(resolve(trigger.action, bindings))

    def _schedule(self, trigger: _Trigger) -> None:
        def ring() -> None:
            if trigger in self._armed:
                self._fire(trigger, {})
                self._schedule(trigger)

        seconds = parameter((trigger.condition,), "after")
        if not (isinstance(seconds, int | float) and seconds >= 0.001):
            raise Unmet("a time trigger's condition is after(Seconds), of at least 0.001")
        self._clock.call_at(self._clock.now + nanos(seconds), ring)


class Data:
    """Facts, in order. Each change says whether it did anything."""

    def __init__(self, triggers: Triggers) -> None:
        self.facts: list[Term] = []
        self._saved: dict[str, list[Term]] = {}
        self._triggers = triggers

    def solutions(self, goal: Term) -> list[Term]:
        found = (match(goal, rename(fact)) for fact in self.facts)
        return [resolve(goal, bindings) for bindings in found if bindings is not None]

    def add(self, fact: Term, params: Term) -> bool:
        if parameter(params, "single_value") == TRUE:
            self.facts = [kept for kept in self.facts if _key(kept) != _key(fact)]
        if parameter(params, "unique_values") == TRUE and fact in self.facts:
            return False
        self.facts.insert(0 if parameter(params, "at_beginning") == TRUE else len(self.facts), fact)
        self._triggers.notice("data", lambda: fact, "add")
        return True

    def remove(self, pattern: Term, params: Term) -> bool:
        found = self._matching(pattern)[: None if parameter(params, "do_all") == TRUE else 1]
        for fact in found:
            self.facts.remove(fact)
            self._triggers.notice("data", lambda: fact, "remove")  # noqa: B023 (called at once)
        return bool(found)

    def replace(self, *terms: Term) -> bool:
        """(Old, New, Params), or (New, Params) for whatever has the same name and arity."""
        *old, new, _ = terms
        same = [kept for kept in self.facts if _key(kept) == _key(new)]
        gone = self._matching(old[0])[:1] if old else same
        if old and not gone:
            return False
        self.facts = [kept for kept in self.facts if not any(kept is one for one in gone)] + [new]
        self._triggers.notice("data", lambda: new, "replace")
        return True

    def save(self, pattern: Term, params: Term) -> bool:
        """Keep a copy under the name in `file(Name)`, for this run. No file is written."""
        self._saved[text_of(parameter(params, "file", ""))] = self._matching(pattern)
        return True

    def load(self, pattern: Term, params: Term, folder: Path) -> bool:
        """Put back what was saved under that name or, failing that, the facts in that file."""
        name = text_of(parameter(params, "file", ""))
        stored = self._saved[name] if name in self._saved else _read(folder / name) if name else []
        loaded = [fact for fact in stored if match(pattern, fact) is not None]
        self.facts = [kept for kept in self.facts if match(pattern, kept) is None] + loaded
        return bool(loaded)

    def _matching(self, pattern: Term) -> list[Term]:
        return [fact for fact in self.facts if match(pattern, fact) is not None]


def _key(fact: Term) -> object:
    return (fact.functor, len(fact.args)) if type(fact) is Struct else fact


def _read(path: Path) -> list[Term]:
    parser, facts = TermParser(read_text(path), Where(path, 1)), []
    while parser.token.kind != "end":
        facts.append(rename(parser.term()))
        parser.expect(".")
    return facts
