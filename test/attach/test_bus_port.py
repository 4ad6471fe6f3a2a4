import pytest
from rehearsal import messages, rehearse

from cdv_bench import Channel
from cdv_bench.core.errors import ControllerError

CHANNELS = [
    Channel("in", "/in", "std_msgs/Float64MultiArray", "input", field="data"),
    Channel("out", "/out", "std_msgs/Float64MultiArray", "output", field="data"),
]


def play(controller):
    def script(stage):
        for number in range(3):
            stage.publish("in", [number])
            stage.sleep(0.1)

    return rehearse(channels=CHANNELS, controller=controller, script=script)[1]


def test_a_listener_that_blocks_gets_its_whole_sleep_and_its_messages_in_order():
    def controller(port):
        port.listen("in", lambda message: (port.sleep(0.5), port.publish("out", message)))

    assert messages(play(controller), "out") == [(0.5, [0]), (1.0, [1]), (1.5, [2])]


def test_a_controller_that_changes_a_message_does_not_change_the_trace():
    trace = play(lambda port: port.subscribe("in").take().clear())
    assert messages(trace, "in") == [(0, [0]), (0.1, [1]), (0.2, [2])]


def test_a_whole_message_in_place_of_its_one_field_is_the_controllers_error():
    with pytest.raises(ControllerError, match=r"test_bus_port.py:\d+: .*`data` alone"):
        play(lambda port: port.publish("out", {"data": [1.0]}))
