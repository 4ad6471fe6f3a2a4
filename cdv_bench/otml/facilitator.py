"""Routes what a script sends, and answers with the events that OAA's facilitator would."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from cdv_bench.core.errors import CdvError, unknown
from cdv_bench.core.trace import ACTION, BENCH, CONTROLLER, Event
from cdv_bench.otml.agents import SCRIPT, BenchAgents, RosAgents
from cdv_bench.otml.blackboard import Data, Triggers, parameter
from cdv_bench.otml.script import ARITIES, FROM, TO, Expect
from cdv_bench.otml.traffic import LOOK_AROUND, Passage, Traffic, Unmet
from cdv_bench.sim.stage import Stage
from cdv_bench.terms.terms import Struct, Term, Var, has_functor, show
from cdv_bench.terms.unify import match

FACILITATOR = "facilitator"
_APPEARS_WITHIN = 5.0  # seconds for a starting node to subscribe; as long as a default timeout
_MOST_ACTIONS_AT_ONCE = 10_000  # past this, triggers are taken to be firing each other for ever


class Facilitator:
    """`folder` is the running script's. `trouble` is what went wrong in the background."""

    def __init__(self, stage: Stage, traffic: Traffic, bench: BenchAgents) -> None:
        self.folder = Path()
        self.trouble: Unmet | CdvError | None = None
        self._stage, self._traffic, self._bench = stage, traffic, bench
        self._ros = stage.open_peer and RosAgents(stage.open_peer(), bench.aliases, traffic)
        self._triggers = Triggers(stage.clock, self._act)
        self._data = Data(self._triggers)
        self._ids = count(1)
        self._acted = (0, 0)
        traffic.listeners.append(self._notice)

    def look_around(self, at_most_every: int = 0) -> None:
        if self._ros:
            self._ros.look_around(at_most_every)
        if trouble := self.trouble:
            self.trouble = None
            raise trouble

    def expect(self, step: Expect) -> None:
        patterns = [pattern._replace(term=self._named(pattern.term)) for pattern in step.patterns]
        look_around = partial(self.look_around, LOOK_AROUND)
        self._traffic.expect(step._replace(patterns=patterns), look_around)

    def send(self, term: Term) -> None:
        if type(term) is not Struct:
            raise Unmet(f"{show(term)} is not an event")
        name, args = term.functor, term.args
        if (name, len(args)) == ("event", 2):
            self.send(args[0])
        elif (name, len(args)) in (("oaa_Solve", 2), ("ev_solve", 3)):
            self._solve(args[0] if name == "ev_solve" else next(self._ids), *args[-2:])
        elif len(args) in ARITIES.get(name, ()):
            self._update(name.removeprefix("oaa_"), args)
        elif name == "wait" and len(args) == 1 and isinstance(args[0], int | float):
            self._stage.sleep(max(args[0], 0))
        else:
            self._post(self._named(term))

    def _named(self, term: Term) -> Any:
        """A channel may be called by its topic, and a ROS name by its leading slash."""
        if type(term) is not Struct:
            return term
        name = term.functor.removeprefix("/")
        return Struct(self._bench.aliases.get(name, name), term.args, term.annotations)

    def _deliver(self, term: Struct) -> bool:
        return self._bench.take(term) or bool(self._ros and self._ros.take(term))

    def _post(self, term: Struct) -> None:
        """A node may still be starting, so it has a while to subscribe."""
        if self._deliver(term) or self._triggers.notice("comm", lambda: term):
            return
        for _ in range(int(_APPEARS_WITHIN / 0.05) if self._ros else 0):
            self.look_around()
            if self._deliver(term):
                return
            self._stage.sleep(0.05)
        known = [ACTION, "wait", *self._bench.inputs, *(self._ros.names if self._ros else ())]
        if term.functor in known:
            raise Unmet(f"nothing takes {show(term)}; a service or an action needs oaa_Solve")
        raise unknown("event", term.functor, [*known, *ARITIES])

    def _solve(self, number: Term, goal: Any, params: Term) -> None:
        self.look_around()
        named = self._named(goal)
        ask = self._ros.solver(named) if self._ros and type(named) is Struct else None
        self._pass(FROM, CONTROLLER if ask else BENCH, "ev_solve", number, goal, params)
        if ask:
            self._in_background(
                lambda: self._solved(number, CONTROLLER, goal, params, _fitting(goal, ask()))
            )
        elif type(named) is Struct and self._deliver(named):
            self._solved(number, BENCH, goal, params, [goal])
        else:
            self._solved(number, FACILITATOR, goal, params, self._data.solutions(goal))

    def _solved(self, number: Term, by: str, goal: Term, params: Term, found: list[Term]) -> None:
        limit = parameter(params, "solution_limit")
        solutions = tuple(found[: limit if type(limit) is int else None])
        asked = (Struct(by),)
        self._reply(by, "ev_solved", number, asked, asked * bool(found), goal, params, solutions)

    def _update(self, name: str, args: tuple[Term, ...]) -> None:
        kind = "Trigger" if name.endswith("Trigger") else "Data"
        mode = name.removesuffix(kind).lower()
        request = (next(self._ids), Struct(mode), *args[-4 if kind == "Trigger" else -2 :])
        self._pass(FROM, BENCH, "ev_update_trigger" if kind == "Trigger" else "ev_update", *request)
        done = (
            getattr(self._triggers, mode)(*args) if kind == "Trigger" else self._change(mode, args)
        )
        asked = (Struct(FACILITATOR),)
        answer = "ev_trigger_updated" if kind == "Trigger" else "ev_updated"
        self._reply(FACILITATOR, answer, *request, asked, asked * done)

    def _change(self, mode: str, args: tuple[Any, ...]) -> bool:
        fact = args[-2]
        if self._ros and mode in ("add", "replace") and type(fact) is Struct:
            if has_functor(fact, "parameter") and len(fact.args) == 3:
                return self._ros.set_parameter(*fact.args)
            self.look_around()
            self._ros.serve(fact.functor.removeprefix("/"), partial(self._answer, fact.functor))
        return getattr(self._data, mode)(*args, *([self.folder] if mode == "load" else []))

    def _answer(self, name: str, request: Term) -> Term:
        """A node's call of a service, answered from the data. With no fact it gets no answer."""
        number, goal = next(self._ids), Struct(name, (request, Var()))
        self._pass(TO, CONTROLLER, "ev_solve", number, goal, ())
        found: Any = self._data.solutions(goal)[:1]
        self._solved(number, FACILITATOR, goal, (), found)
        if not found:
            self._stage.clock.wait()
        return found[0].args[1]

    def _reply(self, sender: str, name: str, *args: Term) -> None:
        self._pass(TO, sender, name, *args)
        self._pass(FROM, SCRIPT, name, *args)

    def _pass(self, direction: str, agent: str, name: str, *args: Term) -> None:
        parties = (agent, FACILITATOR) if direction == TO else (FACILITATOR, agent)
        event = Event(self._stage.clock.now, *parties, name)
        self._traffic.add(Passage(direction, event, Struct(name, args)))

    def _notice(self, passage: Passage) -> None:
        if passage.direction == TO or passage.event.sender == SCRIPT:
            self._triggers.notice("comm", lambda: passage.term)

    def _act(self, action: Term) -> None:
        instant, times = self._acted
        now = self._stage.clock.now
        self._acted = now, times + 1 if instant == now else 1
        if self._acted[1] > _MOST_ACTIONS_AT_ONCE:
            self.trouble = Unmet("triggers fire each other without letting time pass")
        else:
            self._in_background(partial(self.send, action))

    def _in_background(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except (Unmet, CdvError) as error:
                self.trouble = self.trouble or error

        self._stage.spawn(run)


def _fitting(goal: Struct, answers: list[Any]) -> list[Term]:
    """The answers that a goal allows, under the name by which it asked."""
    renamed = (Struct(goal.functor, answer.args) for answer in answers)
    return [solution for solution in renamed if match(goal, solution) is not None]
