import os
import signal
import subprocess
import sys

import psutil
import pytest
from table_operator import HARMONIC, Operator, table_world, use_harmonic

from cdv_bench.benches.table import poses
from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.engines.gazebo.helper import gazebo_in_use

pytestmark = pytest.mark.gazebo

new_world = table_world.__wrapped__


@pytest.fixture
def harmonic(monkeypatch):
    use_harmonic(monkeypatch)
    world = new_world("gazebo")
    yield world
    world.close()


def helper_of(process):
    children = process.children()
    return next(child for child in children if "gazebo.simulator" in " ".join(child.cmdline()))


def hand_over(world):
    operator = Operator.at_home(world)
    operator.offer(0)
    operator.hand(poses.TAKE)
    world.carry("leg1", "left_hand")
    operator.hand(poses.LAY_DOWN[0])
    world.drop("leg1")
    operator.wait(0.3)
    return operator


def test_harmonic_hands_a_leg_over_and_repeats_bit_for_bit(harmonic):
    assert gazebo_in_use() == f"Gazebo Harmonic, in a helper process on {HARMONIC}"
    first = hand_over(harmonic)
    assert first.place("leg1") == pytest.approx((0.69, -0.78, 0.925), abs=0.003)
    assert hand_over(harmonic).rows.tobytes() == first.rows.tobytes()


def test_a_server_that_is_reset_gives_the_bits_of_a_new_one():
    world = new_world("gazebo")
    first = hand_over(world).rows
    Operator.at_home(world).offer(1)
    assert hand_over(world).rows.tobytes() == first.tobytes()
    world.close()


def test_the_helper_process_changes_no_bit(monkeypatch):
    expected = hand_over(table_world("gazebo")).rows
    monkeypatch.setenv("CDV_GAZEBO_PYTHON", sys.executable)
    world = new_world("gazebo")
    assert hand_over(world).rows.tobytes() == expected.tobytes()
    helper = helper_of(psutil.Process())
    world.close()
    assert not helper.is_running()


def test_a_helper_that_dies_is_reported(harmonic):
    operator = Operator(harmonic)
    helper_of(psutil.Process()).kill()
    with pytest.raises(BenchError, match="helper process ended"):
        operator.wait(0.1)


def test_a_helper_ends_when_its_parent_is_killed():
    code = "import table_operator as t; w = t.table_world('gazebo'); print(flush=True); input()"
    env = os.environ | {
        "CDV_GAZEBO_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=env, **pipes) as parent:
        parent.stdout.readline()
        helper_of(psutil.Process(parent.pid))
        parent.kill()
        assert parent.stdout.read() == b""  # the helper held the pipe open too


def test_a_python_that_is_not_there_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CDV_GAZEBO_PYTHON", str(tmp_path / "python"))
    with pytest.raises(InputError, match=r"CDV_GAZEBO_PYTHON=.* cannot run Gazebo"):
        new_world("gazebo")


def test_the_shells_transport_settings_are_overridden(monkeypatch):
    monkeypatch.setenv("GZ_PARTITION", "the_real_robot")
    monkeypatch.setenv("GZ_IP", "127.0.0.2")
    monkeypatch.setenv("GZ_RELAY", "127.0.0.3")
    new_world("gazebo").close()
    assert os.environ["GZ_IP"] == "127.0.0.1"
    assert os.environ["GZ_PARTITION"].startswith("cdv-")
    assert "GZ_RELAY" not in os.environ


def test_gazebo_listens_on_the_loopback_only_and_leaves_ctrl_c_alone():
    Operator(table_world("gazebo")).wait(0.1)
    sockets = psutil.Process().net_connections("tcp")
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    Operator(table_world("gazebo")).wait(0.1)


def test_a_shown_run_broadcasts_where_the_person_is(monkeypatch):
    partition = f"cdv-test-{os.getpid()}"
    monkeypatch.setenv("CDV_GAZEBO_SHOW", partition)
    monkeypatch.setenv("CDV_GAZEBO_PYTHON", sys.executable)
    world = new_world("gazebo")
    operator = hand_over(world)
    assert operator.place("leg1") == pytest.approx((0.69, -0.78, 0.925), abs=0.003)
    env = os.environ | {"GZ_PARTITION": partition, "GZ_IP": "127.0.0.1"}
    with subprocess.Popen([sys.executable, "-c", WATCH], env=env, stdout=subprocess.PIPE) as gui:
        while gui.poll() is None:
            operator.wait(0.05)
        assert float(gui.stdout.read()) == pytest.approx(poses.LAY_DOWN[0][1])
    world.close()


WATCH = """
import os, queue
from gz.msgs.pose_v_pb2 import Pose_V
from gz.transport import Node
node, heard = Node(), queue.Queue()
node.subscribe(Pose_V, "/world/table/pose/info", heard.put)
poses = heard.get(timeout=120).pose
print(next(p.position.y for p in poses if p.name.startswith("person_left_hand")), flush=True)
os._exit(0)
"""
