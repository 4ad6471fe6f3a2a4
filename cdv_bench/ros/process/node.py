"""Runs a controller's `rclpy` form as a program: `node.py BENCH_FILE TARGET ROS_ARGUMENT...`."""

import sys

from cdv_bench.attach.source import Source
from cdv_bench.core.errors import Where, is_programs_own
from cdv_bench.ros.programs import run_target

if __name__ == "__main__":
    bench, target = sys.argv.pop(1), sys.argv.pop(1)
    try:
        run_target(Source(target, Where(bench)).load())
    except KeyboardInterrupt as interrupt:
        if is_programs_own(interrupt):
            raise
