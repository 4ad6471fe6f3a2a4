from itertools import groupby

from rehearsal import messages, rehearse

from cdv_bench import Channel, Part, Person
from cdv_bench.benches.table import poses
from cdv_bench.benches.table.hardware import PressureSensor


class FirstLeg(Part):
    signals = ("leg_in_gripper",)

    def arrange(self, draws, joints, _):
        joints[poses.FINGER] = poses.FINGER_OPEN

    def start(self, stage):
        stage.set("leg_in_gripper", 1)


def test_pressure_reads_a_grasp_and_not_a_hand_that_only_touches():
    person, times = Person("person"), []

    def script(stage):
        stage[person].reach("right_hand", (0.44, 0.2, 1.0), 1.0)
        stage.sleep(0.5)
        times.append(stage.now)
        stage[person].grasp("right_hand", "leg1")
        stage.sleep(0.5)
        stage[person].release("right_hand")

    parts = FirstLeg(), person, PressureSensor("pressure", person, [])
    channels = [Channel("pressure", "/pressure", "std_msgs/Bool", "input")]
    readings = messages(
        rehearse(*parts, channels=channels, script=script, seconds=8)[1], "pressure"
    )
    assert [value for value, _ in groupby(value for _, value in readings)] == [False, True, False]
    assert 0 <= next(time for time, value in readings if value) - times[0] <= 0.1 + 1e-9
