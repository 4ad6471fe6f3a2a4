import pytest

from cdv_bench import (
    Bench,
    Channel,
    Controller,
    Part,
    Point,
    Range,
    Requirement,
    always,
    event,
    signal,
)
from cdv_bench.core.errors import InputError

RULE = always(signal("x") < 1)


class Breeze(Part):
    draws = {"wind": Range(0, 1)}  # noqa: RUF012


def bench(**changes):
    controllers, requirements = {"c": Controller(plain="c:main")}, [Requirement("R", "", RULE)]
    given = {"name": "b", "channels": [], "controllers": controllers, "requirements": requirements}
    return Bench(world="world.sdf", **given | changes).space


def related(*bins):
    requirement = Requirement("R", "", RULE, bins=bins)
    return bench(requirements=[requirement], coverage=[Point("speed", signal("x"))])


def test_a_requirement_is_related_to_points_and_to_bins():
    assert related("speed", "speed/1")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: related("sped"), "Did you mean 'speed'"),
        (lambda: bench(channels=[Channel("state", "/state", "a/B", "output")]), "rename this"),
        (lambda: bench(coverage=[Point("p", event("go"))]), "give it at="),
        (lambda: bench(parts=[Breeze()], draws={"wind": Range(0, 9)}), "'wind' is declared twice"),
        (lambda: bench(assumptions="The floor is flat"), "assumptions= takes a list"),
        (lambda: bench(words={"voice": "ready"}), "words= holds a str"),
        (lambda: bench(suite=[["go"]]), "suite= takes a Suite"),
        (lambda: bench(agents=["meta.asl"]), "agents= takes an AgentModel"),
        (lambda: bench(measures={"m": signal("x")}), "measures= holds a Signal"),
        (lambda: bench(name=None), "name= takes text"),
    ],
)
def test_a_mistake_is_refused_at_its_line(mistake, message):
    with pytest.raises(InputError, match=message) as raised:
        mistake()
    assert raised.value.where.file == __file__
