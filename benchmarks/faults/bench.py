"""A built-in bench whose controller has one realistic fault, for measuring how faults are found.

    cdv-bench run benchmarks/faults/bench.py --set fault=tuning/NAME

The faults are model-written, and blind: their writers saw the benches and the reference
controllers, but neither saw nor ran the search. There are ten for each of `corridor`, `table` and
`cobot`. Each bench's names were sorted and shuffled by `random.Random(18)`. The first five went to
tuning/, and the others, in held_out/, were kept from view while the search was tuned. The exception
is tuning/cobot_stale_fingers, which was not shuffled: it was written later, also blind, in place of
one of the cobot's for tuning that had no witness.

A fault is a module with `BENCH`, the name of its bench, `BREAKS`, the id of a requirement, and
`controller(port)`. The scenario beside it is a witness: the fault breaks that requirement in it,
and the reference passes. When it was written, each failed at most 2 of 40 ordinary tests, which
were the first 20 of `bdi` and of `random` with seed 0.
"""

from dataclasses import replace
from pathlib import Path
from runpy import run_path

from cdv_bench import Bench
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import load_bench


def bench(fault: str) -> Bench:
    """`fault` is a module's path from this folder, without `.py`."""
    file = Path(__file__).resolve().parent / f"{fault}.py"
    built_in = load_bench(Setup(bench=run_path(str(file))["BENCH"]))
    reference = built_in.controllers["reference"]
    faulty = replace(
        reference,
        plain=f"{file}:controller",
        rclpy=None,
        ros_args=(),
        cover=[*reference.cover, str(file)],
    )
    return replace(built_in, controllers={file.stem: faulty})
