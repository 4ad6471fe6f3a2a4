"""Keeps ROS traffic on the loopback, in a domain that nobody else on this machine uses."""

import os
import socket
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from cdv_bench.core.errors import BenchError

PROFILE = Path(__file__).with_name("loopback.xml")
# Set by a launch file that holds a domain for the bench and for the other processes it starts.
LENT_DOMAIN = "CDV_LENT_DOMAIN"
# Set to its process id by one that has also started the controller.
LAUNCH_PID = "CDV_LAUNCH_PID"
_AVOIDED = "CDV_AVOIDED_DOMAINS"

# The domains whose ports miss Linux's ephemeral range, with those that people seldom pick first.
_DOMAINS = (*range(215, 233), *range(101, 0, -1))
# RTPS: a domain's multicast discovery port, then those of its first participants.
_PORT_OFFSETS = (0, *range(10, 42, 2))
_CLEARED = (
    "FASTDDS_",
    "FASTRTPS_",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)
_locks: list[socket.socket] = []


def isolate() -> int:
    """Confine this process and its children, and give their domain. Call it before rclpy.init."""
    if not PROFILE.is_file():
        raise BenchError(f"this install lacks {PROFILE}, which confines DDS; reinstall it")
    domain = _own_domain()
    for name in [name for name in os.environ if name.startswith(_CLEARED)]:
        del os.environ[name]
    os.environ.update(
        ROS_DOMAIN_ID=str(domain),
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        # LOCALHOST would add shared memory, and sockets on every interface, to our profile.
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
        FASTDDS_DEFAULT_PROFILES_FILE=str(PROFILE),
        SKIP_DEFAULT_XML_FILE="1",
    )
    if not _has_fast_dds_3():
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(PROFILE)
    return domain


@cache
def _has_fast_dds_3() -> bool:
    """Jazzy reads only the old name of the profile's variable; from Kilted on it is a warning."""
    majors = [int(found.version.split(".")[0]) for found in distributions(name="rclpy")]
    return min(majors, default=0) >= 9


@cache
def _own_domain() -> int:
    if lent := os.environ.get(LENT_DOMAIN):
        return int(lent)
    # Our children see our domain in place of the user's, so the user's is handed down too.
    avoided = f"{os.environ.get(_AVOIDED, '')} {os.environ.get('ROS_DOMAIN_ID', '')}"
    os.environ[_AVOIDED] = avoided
    taken = {int(word) for word in avoided.split() if word.isdecimal()}
    for domain in _DOMAINS:
        if domain not in taken and _claim(domain):
            return domain
    raise BenchError("every ROS domain on this machine is in use; run fewer workers")


def _claim(domain: int) -> bool:
    """Lock a silent domain. The lock is a bound TCP port, which dies with its process."""
    base = 7400 + 250 * domain
    lock = socket.socket()
    try:
        lock.bind(("127.0.0.1", base))
        for offset in _PORT_OFFSETS:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", base + offset))
    except OSError:
        lock.close()
        return False
    _locks.append(lock)
    return True
