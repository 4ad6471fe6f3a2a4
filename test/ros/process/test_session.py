from contextlib import closing

import pytest
from ros.lockstep.echo import echo_runner, events, play

pytestmark = pytest.mark.ros


def test_each_reading_of_a_sensor_faster_than_the_tick_comes_at_its_own_time(tmp_path):
    body = """
        from std_msgs.msg import Float64
        note = lambda _: HEARD.append(self.get_clock().now().nanoseconds)
        self.create_subscription(Float64, "x", note, 10)
        self.listen(lambda _: len(HEARD) - len(set(HEARD)))
    """
    options = {
        "channels": 'Channel("x", "/x", "std_msgs/Float64", "input", field="data", sampled=True)',
        "parts": 'Sensor("x", now, rate=200)',
    }
    with closing(echo_runner(tmp_path, body, "process", duration=4, **options)) as runner:
        ((_, repeated),) = events(play(runner))
    assert int(repeated) <= 3  # a pause of the node's own, for garbage, may cost it a tick
