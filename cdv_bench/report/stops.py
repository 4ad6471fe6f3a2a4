"""How long and how far the robot took to stop, for each `protective_stop`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cdv_bench.check.verdict import Stop
from cdv_bench.report.blocks import Cell, Section, Table
from cdv_bench.report.wording import counted, quantity

_MOST_LISTED = 50  # of each requirement, on the page; summary.json has every stop


class StopIn(NamedTuple):
    test: str
    stop: Stop


def worst_stops(stops: Sequence[StopIn]) -> dict[str, StopIn]:
    """The one that took the most time, and the one that went furthest."""
    return {
        "slowest": max(stops, key=_seconds),
        "furthest": max(stops, key=lambda found: found.stop.distance),
    }


def stops_section(by_requirement: Mapping[str, Sequence[StopIn]]) -> Section:
    rows: list[list[str | Cell]] = []
    for name, stops in by_requirement.items():
        slowest, furthest = worst_stops(stops).values()
        worst: list[str | Cell] = [
            _time(slowest.stop),
            slowest.test,
            _distance(furthest.stop),
            furthest.test,
        ]
        rows.append([name, f"{len(stops):,}", *worst])
    columns = ["Req.", "Stops", "Worst time", "In test", "Worst distance", "In"]
    table = Table("Worst stops", columns, rows, [columns[1], columns[2], columns[4]])
    total = counted(sum(map(len, by_requirement.values())), "stop")
    details = [_listed(name, stops) for name, stops in by_requirement.items()]
    return Section("Stops", f"{total}, each measured from its demand to rest.", [table], details)


def _listed(name: str, stops: Sequence[StopIn]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            test,
            f"{stop.at:g} s",
            quantity(stop.speed, stop.unit and f"{stop.unit}/s"),
            _time(stop),
            _distance(stop),
        ]
        for test, stop in sorted(stops, key=_seconds, reverse=True)[:_MOST_LISTED]
    ]
    columns = ["Test", "Demanded at", "Speed then", "Time", "Distance"]
    return Table(f"The slowest stops of {name}", columns, rows, columns[1:])


def _seconds(found: StopIn) -> float:
    return found.stop.seconds


def _time(stop: Stop) -> Cell:
    return _figure(stop, quantity(stop.seconds, "s"))


def _distance(stop: Stop) -> Cell:
    return _figure(stop, quantity(stop.distance, stop.unit))


def _figure(stop: Stop, text: str) -> Cell:
    return Cell(text) if stop.came_to_rest else Cell(f"over {text}", "bad")
