import signal
import subprocess
import sys

import psutil
import pytest
from outcomes import eventually

from cdv_bench.ros.launching import kept

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the supervisor needs Linux")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "the launch is killed"])
def test_a_viewer_behind_a_wrapper_that_passes_no_signal_on_ends_with_the_launch(ending):
    command = kept(["sh", "-c", "sleep 60 & echo $!; wait"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wrapper:
        viewer = int(wrapper.stdout.readline())
        assert psutil.pid_exists(viewer)
        wrapper.stdin.close() if isinstance(ending, str) else wrapper.send_signal(ending)
        eventually(lambda: not psutil.pid_exists(viewer))
        assert wrapper.wait() == 0


def test_the_launch_hears_of_a_viewer_that_fails():
    with subprocess.Popen(kept(["sh", "-c", "exit 7"]), stdin=subprocess.PIPE) as wrapper:
        assert wrapper.wait() == 7
