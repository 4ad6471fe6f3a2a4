from math import asin

import pytest
from sensor_yard import Turning, block, listen, on_head, solid, yard
from table_operator import ENGINES

from cdv_bench import Bumper, Person, Stuck
from cdv_bench.core.errors import InputError

PADDLE = on_head("paddle", "0 0 0 0 0 0", solid("0.5 0.02 0.1", "0.75 0 0 0 0 0"))
POST = block("stop", "2 0.2 0.2", "1 0.6 1")  # its face is at y = 0.5
PERSON = "<include><uri>model://person</uri><name>ann</name><pose>0 0.8 0 0 0 0</pose></include>"


@pytest.mark.parametrize("engine", ENGINES)
def test_it_closes_when_the_link_reaches_an_obstacle(tmp_path, engine):
    scene, bumper = yard(tmp_path, POST, links=PADDLE), Bumper("bump", "paddle", rate=100)
    pressed = listen(scene, bumper, Turning(1.0), seconds=0.6, engine=engine)["bump"]
    assert pressed.index(True) / 100 == pytest.approx(asin(0.5) - 0.01, abs=0.025)


def test_a_brush_with_a_person_between_two_readings_is_not_lost(tmp_path):
    def pressed(**options):
        parts = Person("ann"), Bumper("bump", "paddle", rate=1, **options), Turning(3.0)
        return listen(yard(tmp_path, PERSON, links=PADDLE), *parts, seconds=2.1)["bump"]

    assert pressed() == [False, True, False]
    assert pressed(ignore="ann") == [False] * 3
    assert not any(pressed(faults=[Stuck(1.0, at=False)]))
    assert pressed(message=lambda closed: 3 * closed) == [0, 3, 0]


def test_a_link_with_no_shape_or_a_channel_of_another_type_is_refused(tmp_path):
    with pytest.raises(InputError, match="no collision shape"):
        listen(yard(tmp_path), Bumper("bump", "post"))
    with pytest.raises(InputError, match="std_msgs/Bool"):
        listen(yard(tmp_path), Bumper("imu", "head"))
