"""A run or a bag, written out as a script."""

import json
import os
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import ceil, isfinite
from pathlib import Path
from typing import TYPE_CHECKING
from xml.sax.saxutils import escape, quoteattr

from cdv_bench.core.channel import Channel, Plain, pick
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import ControllerError, InputError, Where, unknown
from cdv_bench.core.trace import ACTION, BENCH, CALL, CONTROLLER, STATE, Event
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.otml.agents import unwrapped
from cdv_bench.otml.script import DEFAULT_TIMEOUT, FROM, MAX_PARALLEL, TO
from cdv_bench.otml.suite import BARE
from cdv_bench.ros.interfaces import absolute
from cdv_bench.run.loading import complete, load_bench
from cdv_bench.run.runner import Runner
from cdv_bench.terms.terms import Struct, Term, Var, show, to_term

if TYPE_CHECKING:
    from cdv_bench.ros.bags.reader import Bag

MAX_EVENTS = 20_000
_TOGETHER = nanos(0.05)  # events this close may come in any order
_MOST_NUMBERS, _TOLERANCE = 6, 0.01  # a twist has six; 1% allows for noise and rounding
_STREAM_RATE, _STREAM_LENGTH = 5.0, 20  # past both (Hz, messages), it is readings and not events
_PLUMBING = ("/clock", "/rosout", "/parameter_events", "/cdv/", "/events/")


def from_scenario(runner: Runner, job: tuple[Scenario, Path, Path, bool]) -> str:
    """A job for a worker: (the scenario, its file, the script's file, whether it is passive).

    An active script sends the scenario's actions with their draws, so it repeats the run exactly.
    """
    scenario, source, target, passive = job
    if (run := runner.simulate(scenario)).error:
        raise ControllerError(f"the run to record ended in an error: {run.error.message}")
    steps = iter(scenario.steps)
    events = [
        event._replace(value=(event.value, next(steps).draws)) if event.name == ACTION else event
        for event in run.trace.events
        if event.name not in (STATE, CALL, *([ACTION] if passive else []))
    ]
    system = {"seed": str(scenario.seed), "draws": json.dumps(scenario.draws)}
    if passive:
        system = {"scenario": os.path.relpath(source, target.parent)}
    return _script(events, [] if passive else [ACTION], _naming(scenario.setup, target) | system)


def from_bag(path: Path, target: Path, setup: Setup, initiators: Sequence[str]) -> str:
    """What the `initiators` (topics or channels) carried is sent. With none it is passive."""
    channels = load_bench(setup).channels
    names = {channel.topic.strip("/"): channel.name for channel in channels}
    sent = [names.get(topic.strip("/"), topic.strip("/")) for topic in initiators]
    events = list(_bag_events(path, channels, sent))
    for name in sent:
        if not any(event.name == name for event in events):
            raise unknown("topic", name, {event.name for event in events}, Where(path))
    return _script(events, sent, _naming(setup, target))


def _bag_events(path: Path, channels: Sequence[Channel], sent: Collection[str]) -> Iterator[Event]:
    """A stream of readings is left out unless it is to be sent, and then only its changes are."""
    from cdv_bench.ros.bags.reader import Bag

    with Bag(path) as bag:
        by_topic = _as_channels(bag) | {absolute(channel.topic): channel for channel in channels}
        lines = by_topic.items()
        wanted = [topic for topic, line in lines if not line.sampled or line.name in sent]
        last: dict[str, Term] = {}
        for time, topic, message in bag.messages(wanted):
            channel = by_topic[topic]
            value = (
                pick(message, channel.field or "") if channel in channels else unwrapped(message)
            )
            before, last[topic] = last.get(topic), to_term(_unstamped(value))
            if not channel.sampled or before != last[topic]:
                receiver = CONTROLLER if channel.direction == "input" else BENCH
                yield Event(time - bag.start, "", receiver, channel.name, value)


def _as_channels(bag: "Bag") -> dict[str, Channel]:
    most = max(_STREAM_LENGTH, _STREAM_RATE * (bag.end - bag.start) / SECOND)
    return {
        topic: Channel(topic.lstrip("/"), topic, kind, "output", sampled=bag.counts[topic] > most)
        for topic, kind in bag.topics.items()
        if not topic.startswith(_PLUMBING)
    }


def _unstamped(value: Plain) -> Plain:
    """Without its header's stamp, which is filled in afresh when it is sent."""
    if isinstance(value, dict) and isinstance(value.get("header"), dict):
        return value | {"header": {k: v for k, v in value["header"].items() if k != "stamp"}}
    return value


def _naming(setup: Setup, target: Path) -> dict[str, str]:
    def portable(name: str) -> str:
        return os.path.relpath(name, target.parent) if Path(name).is_absolute() else name

    settings = dict(setup.settings)
    system = {"node": shlex.join(map(portable, shlex.split(settings.pop("nodes", ""))))}
    if setup.bench != BARE:
        system = {"bench": portable(setup.bench)}
    usual = complete(Setup(bench=setup.bench, settings=setup.settings))
    for key in ("controller", "world"):
        if (chosen := getattr(setup, key)) not in (None, getattr(usual, key)):
            system[key] = portable(chosen)
    system["set"] = shlex.join(f"{key}={value}" for key, value in settings.items())
    return {name: value for name, value in system.items() if value}


def _script(events: Sequence[Event], sent: Collection[str], system: Mapping[str, str]) -> str:
    if len(events) > MAX_EVENTS:
        raise InputError(f"has {len(events):,} events; a script takes at most {MAX_EVENTS:,}")
    if all(event.name in sent for event in events):
        raise InputError("there is no event to expect, so the script could never fail")
    lines, since = [], 0
    for group in _groups(events, sent):
        gap = (group[-1].time - since) / SECOND
        if group[0].name not in sent:
            lines += _expectation(group, gap)
        elif group[0].name == ACTION:  # which waits its turn by itself, while the script goes on
            lines.append(_send(Struct(ACTION, to_term(group[0].value))))  # type: ignore[arg-type]
            continue
        else:
            lines += [_send(Struct("wait", (round(gap, 3),)))] * (gap >= 0.001)
            lines.append(_send(Struct(group[0].name, (to_term(_unstamped(group[0].value)),))))
        since = group[-1].time
    attributes = "".join(f" {name}={quoteattr(value)}" for name, value in system.items())
    body = "".join(f"    {line}\n" for line in lines)
    return f"<testcase{attributes}>\n{body}</testcase>\n"


def _groups(events: Sequence[Event], sent: Collection[str]) -> Iterator[list[Event]]:
    group: list[Event] = []
    for event in events:
        apart = group and (event.time - group[-1].time > _TOGETHER or len(group) == MAX_PARALLEL)
        if group and (apart or event.name in sent or group[0].name in sent):
            yield group
            group = []
        group.append(event)
    yield group


def _send(term: Term) -> str:
    return f"<send>{escape(show(term))}</send>"


def _expectation(group: list[Event], gap: float) -> list[str]:
    """It may take a quarter longer than it did, and a second more."""
    timeout = ceil(1.25 * gap + 1)
    attribute = f' timeout="{timeout}"' * (timeout > DEFAULT_TIMEOUT)
    if len(group) == 1:
        return [_pattern(group[0], attribute)]
    patterns = (f"    {_pattern(event, '')}" for event in group)
    return [f"<parallel{attribute}>", *patterns, "</parallel>"]


def _pattern(event: Event, attribute: str) -> str:
    """A few measured numbers become variables with bounds. Many make the whole message `_`."""
    numbers: dict[Var, float] = {}
    content = _loosened(to_term(event.value), numbers)
    if len(numbers) > _MOST_NUMBERS:
        content, numbers = Var(), {}
    term = Struct(event.name, () if event.value is None else (content,))
    bounds = "".join(
        f'<{name} var="{variable.name}" value="{value + sign * _slack(value):.6g}"/>'
        for variable, value in numbers.items()
        for name, sign in (("ge", -1), ("le", 1))
    )
    tag = FROM if event.receiver == CONTROLLER else TO
    return f"<{tag}{attribute}>{escape(show(term))}{bounds}</{tag}>"


def _slack(value: float) -> float:
    return max(abs(value) * _TOLERANCE, 1e-4)


def _loosened(term: Term, numbers: dict[Var, float]) -> Term:
    if type(term) is float:
        variable = Var(f"X{len(numbers) + 1}" if isfinite(term) else "_")
        numbers.update({variable: term} if isfinite(term) else {})
        return variable
    if type(term) is tuple:
        return tuple(_loosened(item, numbers) for item in term)
    if type(term) is Struct and term.args:
        args = (Var(),) if term.functor in ("stamp", "header") else term.args
        return Struct(term.functor, tuple(_loosened(arg, numbers) for arg in args))
    return term
