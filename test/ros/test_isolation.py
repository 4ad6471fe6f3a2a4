import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from select import select

import pytest
from outcomes import eventually

HERE = Path(__file__).parent
ISOLATED = """
import sys
from cdv_bench.ros.isolation import isolate
print(isolate(), flush=True)
"""
# Lists the messages and nodes that it has met, once it has met both or its input closes.
EAVESDROPPER = f"""{ISOLATED}
import json, rclpy, select
from std_msgs.msg import String
rclpy.init()
node, heard, nodes = rclpy.create_node("robot"), [], set()
for topic in ("/word", "/echo"):
    node.create_subscription(String, topic, lambda message: heard.append(message.data), 10)
print("listening", flush=True)
while not (heard and len(nodes) > 1 or select.select([sys.stdin], [], [], 0)[0]):
    rclpy.spin_once(node, timeout_sec=0.05)
    nodes.update(node.get_node_names())
print(json.dumps([heard, sorted(nodes)]))
"""
SOCKETS = f"""{ISOLATED}
import json, psutil, rclpy
rclpy.init()
node, process = rclpy.create_node("probe"), psutil.Process()
addresses = [link.laddr.ip for link in process.net_connections()]
segments = [area.path for area in process.memory_maps() if "/shm/fast" in area.path]
print(json.dumps([addresses, segments]))
"""


@contextmanager
def python(script, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], env={**os.environ, **env}, **pipes
    ) as child:
        yield child


def test_processes_that_run_together_get_domains_of_their_own():
    with ExitStack() as stack:
        children = [stack.enter_context(python(f"{ISOLATED}sys.stdin.read()")) for _ in range(4)]
        assert len({int(child.stdout.readline()) for child in children}) == 4


def test_the_users_domain_is_avoided_by_children_too():
    nested = f"{ISOLATED}import subprocess; subprocess.run([sys.executable, '-c', {ISOLATED!r}])"
    with python(nested, ROS_DOMAIN_ID=" 216 ") as child:
        domains = child.stdout.read().split()
    assert len({*domains, "216"}) == 3


def test_a_domain_in_which_some_node_already_runs_is_avoided():
    with python(f"{ISOLATED}sys.stdin.read()") as holder:
        domain = int(holder.stdout.readline())
        node = socket.socket(type=socket.SOCK_DGRAM)
        node.bind(("127.0.0.1", 7400 + 250 * domain + 10))
    with node, python(ISOLATED) as child:
        assert int(child.stdout.read()) != domain


@pytest.mark.ros
def test_whatever_the_shell_has_set_sockets_stay_on_the_loopback_and_memory_unshared(tmp_path):
    shell = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_STATIC_PEERS": "127.0.0.1",
        "ROS_DISCOVERY_SERVER": "127.0.0.1:11811",
        "FASTDDS_BUILTIN_TRANSPORTS": "SHM",
        "FASTDDS_DEFAULT_PROFILES_FILE": str(tmp_path / "missing.xml"),
        "RMW_IMPLEMENTATION": "rmw_not_installed",
    }
    with python(SOCKETS, **shell) as child:
        addresses, segments = json.loads(child.stdout.read().splitlines()[1])
    assert set(addresses) == {"127.0.0.1"}
    assert segments == []


@pytest.mark.ros
@pytest.mark.parametrize("mode", ["namespace", "no namespace", "invited"])
def test_a_node_on_the_users_domain_hears_nothing_unless_the_domain_is_lent(mode, cli, tmp_path):
    with python(EAVESDROPPER) as robot:
        env = {"ROS_DOMAIN_ID": robot.stdout.readline().strip()}
        env |= {"PATH": str(Path(sys.executable).parent)} if mode == "no namespace" else {}
        env |= {"CDV_LENT_DOMAIN": env["ROS_DOMAIN_ID"]} if mode == "invited" else {}
        robot.stdout.readline()

        def campaign():
            bench = HERE / "process/echo_bench.py"
            ended = cli("run", bench, "--attach", "process", "--set", "words=5", env=env)
            assert ended.returncode == 0, ended.stdout + ended.stderr
            # Nothing paces the robot, which may get no core while one short campaign runs.
            return mode != "invited" or select([robot.stdout], [], [], 0)[0]

        eventually(campaign, 400)
        heard, nodes = json.loads(robot.communicate()[0])
    assert (bool(heard), nodes != ["robot"]) == (mode == "invited",) * 2
