import os
import random
import secrets
import uuid
from contextlib import closing
from threading import Thread

import doorbells
import numpy as np
import pytest

from cdv_bench.attach import interpreter_state as residue
from cdv_bench.attach.seeding import seeded
from cdv_bench.run.runner import Runner

SOURCES = {
    "Random": lambda: random.Random().random(),
    "SystemRandom": lambda: random.SystemRandom().random(),
    "seed()": lambda: (random.seed(), random.random()),
    "default_rng": lambda: np.random.default_rng().random(),
    "RandomState": lambda: np.random.RandomState().rand(),
    "urandom": lambda: os.urandom(8),
    "secrets": secrets.token_hex,
    "uuid4": uuid.uuid4,
}
DRAWS = """
import os, random, secrets, tempfile, uuid
import numpy as np

def draws():
    tempfile.NamedTemporaryFile().close()
    own = random.Random().random(), np.random.default_rng().random(), uuid.uuid4()
    return str([*own, os.urandom(4), secrets.token_hex(), random.random(), np.random.rand()])

def plain(port):
    port.publish("said", draws())

def node():
    import rclpy
    from std_msgs.msg import String
    rclpy.init()
    node = rclpy.create_node("node")
    node.create_publisher(String, "said", 1).publish(String(data=draws()))
    rclpy.spin(node)
"""
BENCH = """
import numpy as np
import cdv_bench as cdv

bench = cdv.Bench(
    "dice",
    world=cdv.shipped("models/floor/model.sdf"),
    channels=[cdv.Channel("said", "/said", "std_msgs/String", "output", field="data")],
    controllers={"dice": cdv.Controller(plain="dice.py:plain", rclpy="dice.py:node")},
    requirements=[cdv.Requirement("R", "It is quiet", cdv.never(cdv.event("said")))],
    actions=[cdv.Action("wait", lambda stage: stage.sleep(1 + np.random.default_rng().random()))],
    duration=3,
)
"""


@pytest.mark.parametrize("draw", SOURCES.values(), ids=SOURCES)
def test_entropy_follows_from_the_seed_during_a_test_and_only_then(draw):
    def drawn(seed):
        with seeded(seed):
            return draw(), draw()

    assert drawn(1) == drawn(1) != drawn(2)
    assert len({*drawn(1), draw(), *drawn(1), draw()}) == 4


def test_a_real_thread_beside_a_test_keeps_the_systems_entropy():
    found = []
    for _ in range(2):
        with seeded(1):
            thread = Thread(target=lambda: found.append(os.urandom(8)))
            thread.start()
            thread.join()
    assert found[0] != found[1]


def traces(folder, attach, seeds, controller=DRAWS):
    (folder / "dice.py").write_text(controller)
    (folder / "bench.py").write_text(BENCH)
    setup = doorbells.setup("dice", folder / "bench.py").model_copy(update={"attach": attach})
    with closing(Runner(setup)) as runner:
        runs = [runner.simulate(doorbells.scenario(setup, "wait", seed=seed)) for seed in seeds]
    assert [run.error for run in runs] == [None] * len(seeds)
    return [run.trace for run in runs]


def said(trace):
    (text,) = (event.value for event in trace.events if event.name == "said")
    return text


def test_a_plain_controller_and_the_benchs_actions_draw_from_the_scenarios_seed(tmp_path):
    first, other, again = traces(tmp_path, "plain", [1, 2, 1])
    assert first.digest() == again.digest()
    assert said(first) != said(other)


@pytest.mark.ros
def test_a_node_draws_the_same_values_as_a_plain_controller(tmp_path):
    plain, node = (traces(tmp_path, attach, [1])[0] for attach in ("plain", "rclpy"))
    assert said(plain) == said(node)


def test_a_generator_that_a_library_makes_as_it_loads_is_seeded_for_each_test(
    tmp_path, monkeypatch
):
    (installed := tmp_path / "installed").mkdir()
    (installed / "dice_library.py").write_text("import random\nDIE = random.Random()\n")
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setattr(residue, "INSTALLED", (*residue.INSTALLED, str(installed)))
    controller = (
        "from dice_library import DIE\ndef plain(port): port.publish('said', str(DIE.random()))"
    )
    first, other, again = map(said, traces(tmp_path, "plain", [1, 2, 1], controller))
    assert first == again != other
