"""Internal actions on goals and intentions, time and chance."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from math import inf

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import NUMBERS, Failure
from cdv_bench.agentspeak.beliefs import sourced
from cdv_bench.agentspeak.intention import Event, Intention, Wait
from cdv_bench.agentspeak.library.mental import as_plan
from cdv_bench.agentspeak.library.registry import BLOCKED, action, bind_each
from cdv_bench.agentspeak.logic import MAX_INFERENCES
from cdv_bench.agentspeak.program import PLAN
from cdv_bench.terms.terms import Operand, Struct, Term, has_functor, show
from cdv_bench.terms.unify import Bindings, match, rename, unify

_MILLISECONDS = {"s": 1e3, "m": 6e4, "h": 3.6e6, "d": 8.64e7}
_EPOCH = datetime(2000, 1, 1)


@action(".fail")
def _fail(_agent: Agent, _: Bindings, *annotations: Term) -> bool:
    if annotations:
        raise Failure("ia_failed", f".fail({show(annotations)[1:-1]})", annotations)
    return False


@action(".signal")
def _signal(agent: Agent, _: Bindings, trigger: Term, *_kind: Term) -> None:
    """Raise an event, and change no belief."""
    operator, literal = as_plan(agent, trigger).args[1:3]
    agent.announce(operator, sourced(rename(literal)))


@action(".perceive", ".verbose")
def _nothing(_agent: Agent, _: Bindings, *_level: Term) -> None:
    """Percepts arrive as they are made, and there is one level of logging."""


@action(".stopMAS")
def _stop(agent: Agent, _: Bindings, *_delay: Term) -> None:
    agent.system.stopped = True


def _pursuing(agent: Agent, goal: Term, started: bool = False) -> list[tuple[Intention, int]]:
    """Each intention with a goal that unifies, and the depth of its lowest such goal."""
    found = []
    for intention in agent.agenda.intentions:
        depths = [depth for depth, held in intention.goals() if match(goal, held) is not None]
        if depths and (intention.frames or not started or intention in agent.agenda.spinning):
            found.append((intention, depths[0]))
    return found


@action(".desire")
def _desire(agent: Agent, bindings: Bindings, goal: Term) -> Iterator[None]:
    goals = [held for intention in agent.agenda.intentions for _, held in intention.goals()]
    return bind_each(goal, goals, bindings)


@action(".intend")
def _intend(agent: Agent, bindings: Bindings, goal: Term) -> Iterator[None]:
    started = [one for one, _ in _pursuing(agent, goal, started=True) if not one.suspended]
    return bind_each(goal, [held for one in started for _, held in one.goals()], bindings)


def _drop(agent: Agent, intentions: list[Intention]) -> object:
    for intention in intentions:
        agent.agenda.drop(intention)
    return True if agent.intention in agent.agenda.intentions else BLOCKED


@action(".drop_desire")
def _drop_desire(agent: Agent, _: Bindings, goal: Term) -> object:
    return _drop(agent, [intention for intention, _ in _pursuing(agent, goal)])


@action(".drop_intention", body_only=True)
def _drop_intention(agent: Agent, _: Bindings, *goal: Term) -> object:
    found = [one for one, _ in _pursuing(agent, goal[0], True)] if goal else [agent.intention]
    return _drop(agent, found)


@action(".drop_event")
def _drop_event(agent: Agent, _: Bindings, goal: Term) -> object:
    return _drop(agent, [one for one, _ in _pursuing(agent, goal) if not one.frames])


@action(".drop_all_desires", body_only=True)
def _drop_all_desires(agent: Agent, _: Bindings) -> object:
    return _drop(agent, list(agent.agenda.intentions))


@action(".drop_all_intentions", body_only=True)
def _drop_all_intentions(agent: Agent, _: Bindings) -> object:
    started = [one for one in agent.agenda.intentions if one.frames]
    return _drop(agent, started + agent.agenda.spinning)


@action(".drop_all_events", body_only=True)
def _drop_all_events(agent: Agent, _: Bindings) -> object:
    return _drop(agent, list(agent.agenda.events))


def _end_goal(agent: Agent, goal: Term, end: Callable[[Intention, Event], object]) -> object:
    found = _pursuing(agent, goal)
    for intention, depth in found:
        if intention in agent.agenda.intentions:
            agent.agenda.withdraw(intention)
            end(intention, intention.cut(depth))
    own = any(intention is agent.intention for intention, _ in found)
    return BLOCKED if own or agent.intention not in agent.agenda.intentions else True


@action(".succeed_goal", body_only=True)
def _succeed_goal(agent: Agent, _: Bindings, goal: Term) -> object:
    return _end_goal(agent, goal, lambda one, event: agent.proceed(one, one.finish(event, {})))


@action(".fail_goal", body_only=True)
def _fail_goal(agent: Agent, _: Bindings, goal: Term) -> object:
    def fail(intention: Intention, event: Event) -> None:
        intention.event = event
        agent.fail(intention, Failure("fail_goal", f".fail_goal({goal})"))

    return _end_goal(agent, goal, fail)


@action(".suspend", body_only=True)
def _suspend(agent: Agent, _: Bindings, *goal: Operand) -> None:
    for intention in [one for one, _ in _pursuing(agent, *goal)] if goal else [agent.intention]:
        intention.suspended = True


@action(".resume")
def _resume(agent: Agent, bindings: Bindings, goal: Term) -> None:
    """As in Jason, the first match binds the variables, so `g(_)` resumes one goal at a time."""
    for intention in [one for one in agent.agenda.intentions if one.suspended]:
        if any(unify(goal, held, bindings) for _, held in intention.goals()):
            agent.agenda.resume(intention)


@action(".suspended")
def _suspended(agent: Agent, bindings: Bindings, goal: Term, reason: Term) -> Iterator[None]:
    waiting = agent.agenda.waits
    blocked = [one for one, _ in _pursuing(agent, goal) if one.suspended or one in waiting]
    reasons = [Struct("suspended" if i.suspended else "wait") for i in blocked]
    return bind_each(reason, reasons, bindings)


@action(".wait", lazy=True, body_only=True)
def _wait(
    agent: Agent, bindings: Bindings, what: Term, limit: Term = inf, *elapsed: Term
) -> object:
    """For some milliseconds, for an event or for a formula. A timeout fails, unless it is timed."""
    start, value = agent.system.now, agent.evaluate(what, bindings)
    is_delay = type(value) in NUMBERS
    deadline = start + (value if is_delay else agent.evaluate(limit, bindings))

    def resume(in_time: bool) -> None:
        if elapsed:
            unify(elapsed[0], round(agent.system.now - start), bindings)
        elif not in_time and not is_delay:
            raise Failure("wait_timeout", "timeout in .wait")

    if is_delay:
        wakes = None
    elif type(value) is str or has_functor(value, PLAN):
        wakes = _is_event(as_plan(agent, value), bindings)
    elif agent.holds(what, bindings):
        resume(True)
        return True
    else:
        wakes = lambda _: agent.holds(what, bindings)  # noqa: E731
    agent.agenda.block(Wait(agent.intention, wakes, resume, deadline))
    return BLOCKED


def _is_event(trigger: Struct, bindings: Bindings) -> Callable[[object], bool]:
    operator, literal = trigger.args[1:3]
    return lambda cause: (
        type(cause) is Event
        and cause.operator == operator
        and unify(literal, cause.literal, bindings)
    )


@action(".at")
def _at(agent: Agent, _: Bindings, when: str, code: Term) -> None:
    """`.at("now +3 seconds", {+!goal})`."""
    amount, _space, unit = when.removeprefix("now").strip(" +").partition(" ")
    scale = 1 if unit == "ms" or unit.startswith("milli") else _MILLISECONDS.get(unit[:1], 1)
    deadline = agent.system.now + float(amount or 0) * scale
    trigger = as_plan(agent, code)
    alarm = Wait(Intention(None), None, lambda _: _signal(agent, {}, trigger), deadline)
    agent.agenda.block(alarm)


@action(".time")
def _time(agent: Agent, bindings: Bindings, *parts: Term) -> bool:
    now = _EPOCH + timedelta(milliseconds=agent.system.now)
    clock = now.hour, now.minute, now.second, now.microsecond // 1000
    return unify(parts, clock[: len(parts)], bindings)


@action(".nano_time")
def _nano_time(agent: Agent, bindings: Bindings, time: Term) -> bool:
    return unify(time, round(agent.system.now * 1e6), bindings)


@action(".date")
def _date(agent: Agent, bindings: Bindings, *parts: Term) -> bool:
    now = _EPOCH + timedelta(milliseconds=agent.system.now)
    return unify(parts, (now.year, now.month, now.day), bindings)


@action(".random")
def _random(agent: Agent, bindings: Bindings, *args: Operand) -> Iterator[None]:
    """`([List,] X [, N])`: N draws (0 for endless) from the list, or else from [0, 1)."""
    random, from_list = agent.system.random, type(args[0]) is tuple
    drawn, times = (*args[from_list:], 1)[:2]
    turns = range(int(times or MAX_INFERENCES))
    draws = (random.choice(args[0]) if from_list else random.random() for _ in turns)
    return bind_each(drawn, draws if args[0] != () else (), bindings)


@action(".shuffle")
def _shuffle(agent: Agent, bindings: Bindings, items: Operand, shuffled: Operand) -> bool:
    return unify(shuffled, tuple(agent.system.random.sample(items, len(items))), bindings)


@action(".set_random_seed")
def _set_random_seed(agent: Agent, _: Bindings, seed: Operand) -> None:
    agent.system.random.seed(seed)
