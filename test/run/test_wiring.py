from types import SimpleNamespace

import pytest

from cdv_bench import Action, Channel
from cdv_bench.core.bus import Bus
from cdv_bench.core.clock import Clock
from cdv_bench.core.errors import InputError
from cdv_bench.run.wiring import check_fed


def test_a_reading_may_be_left_to_an_action_that_this_test_lacks():
    channels = [Channel("gap", "/gap", "std_msgs/Float64", "input", sampled=True)]
    feeding = Action("approach", lambda stage: stage.publish("gap", 0.1))
    bench = SimpleNamespace(channels=channels, parts=[], actions=[feeding])
    check_fed(bench, Bus(Clock(), channels))
    bench.actions = [Action("wait", lambda stage: stage.sleep(1))]
    with pytest.raises(InputError, match="no sensor in parts= feeds 'gap'"):
        check_fed(bench, Bus(Clock(), channels))
