"""Mutants per second of `cdv-bench mutate`, against another checkout or against cosmic-ray.

    git worktree add /tmp/released d101e60
    python benchmarks/mutation.py --checkout /tmp/released [--bench table] [--sample N] [--keep DIR]

Each checkout scores its own bench with its own requirements, as a user of it would. A few survivors
take most of the time, so a small sample says little; by default, all mutants are tried.

    python -m venv /tmp/cosmic && /tmp/cosmic/bin/pip install cosmic-ray
    python benchmarks/mutation.py --cosmic-ray /tmp/cosmic/bin/python [--sample N]

The mutants are then a seeded sample of those that both tools make of the table bench's reference
controller, less the marked equivalents; by default, all of them. Each tool's own command runs in a
copy of this checkout, with every other mutant marked as one to skip. cosmic-ray's test command is
`cdv-bench run table` without shrinking, and its time leaves out its `init` and `baseline`.

Times are the CPU's, of all processes, with one worker. Ours include the run of the original.
"""

import argparse
import ast
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[1]
BENCH = Path("cdv_bench/benches/table")
FILES = [str(BENCH / name) for name in ("reference.py", "robot.py")]
CONFIG = f"""[cosmic-ray]
module-path = {json.dumps(FILES)}
timeout = 3600.0
excluded-modules = []
test-command = "cdv-bench run table --jobs 1 --shrink 0"
distributor = {{ name = "local" }}
"""


def tree_of(text):
    try:
        return ast.unparse(ast.parse(text))
    except SyntaxError:
        return ""


def their_mutants():
    """In cosmic-ray's environment: its job for each mutated file's text."""
    from cosmic_ray.mutating import mutate_code
    from cosmic_ray.plugins import get_operator
    from cosmic_ray.work_db import use_db

    def text(spec):
        operator = get_operator(spec.operator_name)(**spec.operator_args)
        return mutate_code(spec.module_path.read_text(), operator, spec.occurrence)

    with use_db("session") as db:
        return {tree_of(text(*item.mutations) or ""): item.job_id for item in db.work_items}


def skip(*jobs):
    """In cosmic-ray's environment: what its own filters do."""
    from cosmic_ray.work_db import use_db
    from cosmic_ray.work_item import WorkerOutcome, WorkResult

    with use_db("session") as db:
        others = [item.job_id for item in db.work_items if item.job_id not in jobs]
        db.set_multiple_results(others, WorkResult(worker_outcome=WorkerOutcome.SKIPPED))


def their_kills():
    """In cosmic-ray's environment: whether each job that ran ended in a kill."""
    from cosmic_ray.work_db import use_db

    with use_db("session") as db:
        return {job: result.is_killed for job, result in db.results if result.test_outcome}


def in_peer(python, function, *arguments):
    command = [python, ROOT / "benchmarks/mutation.py", "--call", function.__name__, *arguments]
    return json.loads(subprocess.check_output(command))


def cpu_seconds(*command):
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


def enter_copy(folder):
    for name in ("cdv_bench", "agents", "models", "worlds"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "package.xml", folder)
    (folder / "cosmic.toml").write_text(CONFIG)
    os.chdir(folder)
    os.environ["PYTHONPATH"] = str(folder)
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def choose_sample(python, size, seed):
    """cosmic-ray's job for each id of ours. Both tools are told to skip all other mutants."""
    from cdv_bench.explore.mutation.equivalents import FILE_NAME, find_equivalents
    from cdv_bench.explore.mutation.mutants import choose

    sources = {file: Path(file).read_text() for file in FILES}
    ours, theirs = choose(sources), in_peer(python, their_mutants)
    marked = find_equivalents(sources).reasons
    shared = [mutant for mutant in ours if tree_of(mutant.text) in theirs and mutant not in marked]
    chosen = Random(seed).sample(shared, min(size or len(shared), len(shared)))
    jobs = {mutant.id: theirs[tree_of(mutant.text)] for mutant in chosen}
    in_peer(python, skip, *jobs.values())
    others = json.dumps([mutant.id for mutant in ours if mutant.id not in jobs])
    (BENCH / FILE_NAME).write_text(f'[[equivalent]]\nreason = "Skipped"\nmutants = {others}\n')
    print(f"{len(jobs)} of the {len(shared)} mutants that both tools make", flush=True)
    return jobs


def compare_with_cosmic_ray(python, size, seed):
    cosmic_ray = Path(python).with_name("cosmic-ray")
    subprocess.run([cosmic_ray, "init", "cosmic.toml", "session"], check=True)
    jobs = choose_sample(python, size, seed)
    ours = cpu_seconds("cdv-bench", "mutate", "table", "--jobs", "1", "--out", "ours")
    fates = json.loads(Path("ours/summary.json").read_text())["mutation"]["mutants"]
    killed = {fate["id"] for fate in fates if fate["status"] == "killed"}
    print(f"cdv-bench:  {ours:.0f} s, {len(killed)} killed", flush=True)
    theirs = cpu_seconds(cosmic_ray, "exec", "cosmic.toml", "session")
    kills = in_peer(python, their_kills)
    print(f"cosmic-ray: {theirs:.0f} s, {sum(kills.values())} killed")
    for name in (name for name, job in jobs.items() if kills[job] != (name in killed)):
        print(f"killed by {'cdv-bench' if name in killed else 'cosmic-ray'} alone: {name}")
    print(f"{theirs / ours:.1f}x the mutants a second")


def rate_of(checkout, options, out):
    """Mutants tried in a second, and the status of each."""
    os.environ["PYTHONPATH"] = str(checkout.resolve())
    command = [Path(sys.executable).with_name("cdv-bench"), "mutate", options.bench, "--jobs", "1"]
    command += ["--sample", str(options.sample)] if options.sample else []
    seconds = cpu_seconds(*command, "--seed", str(options.seed), "--out", out)
    score = json.loads((out / "summary.json").read_text())["mutation"]
    if not all(Path(fate["file"]).is_relative_to(checkout.resolve()) for fate in score["mutants"]):
        sys.exit(f"the bench that ran is not that of {checkout}")
    tried = score["killed"] + score["survived"]
    print(f"{checkout}: {tried} mutants in {seconds:.0f} s, {score['killed']} killed", flush=True)
    return tried / seconds, {fate["id"]: fate["status"] for fate in score["mutants"]}


def compare_checkouts(options, folder):
    rate, ours = rate_of(ROOT, options, folder / "ours")
    their_rate, theirs = rate_of(options.checkout, options, folder / "theirs")
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] != theirs[name]:
            print(f"{ours[name]} here, {theirs[name]} there: {name}")
    print(f"{rate / their_rate:.2f}x the mutants a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    peers = parser.add_mutually_exclusive_group(required=True)
    peers.add_argument("--checkout", type=Path)
    peers.add_argument("--cosmic-ray", type=Path, metavar="PYTHON")
    parser.add_argument("--bench", default="table")
    parser.add_argument("--sample", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the results of both checkouts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.checkout:
            compare_checkouts(options, options.keep or Path(scratch))
        else:
            python = options.cosmic_ray.absolute()
            enter_copy(Path(scratch))
            compare_with_cosmic_ray(python, options.sample, options.seed)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--call", name, *arguments]:
            print(json.dumps(globals()[name](*arguments)))
        case _:
            main()
