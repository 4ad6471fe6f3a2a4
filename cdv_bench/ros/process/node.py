"""Runs a controller's `rclpy` form as a program: `node.py BENCH_FILE TARGET ROS_ARGUMENT...`."""

import sys
from contextlib import suppress

from cdv_bench.core.errors import Where
from cdv_bench.drive.source import Source
from cdv_bench.ros.programs import run_target

if __name__ == "__main__":
    bench, target = sys.argv.pop(1), sys.argv.pop(1)
    with suppress(KeyboardInterrupt):
        run_target(Source(target, Where(bench)).load())
