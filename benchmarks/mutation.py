"""Mutants per second of `cdv-bench mutate` against cosmic-ray, on one campaign.

    python -m venv /tmp/cosmic && /tmp/cosmic/bin/pip install cosmic-ray
    python benchmarks/mutation.py /tmp/cosmic/bin/python [SAMPLE]

The mutants are those of the table bench's reference controller that both tools make, less the
marked equivalents. cosmic-ray's worker edits a copy of this checkout and runs `cdv-bench run table`
with shrinking off, for a sample of them. Ours tries the sample, and then all of them, with the two
runs of the original that it needs first. Times are the CPU's, children included, with one worker.
"""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[1]
COPIED = ("cdv_bench", "agents", "models", "worlds")
KINDRED = (
    "ComparisonOperator",
    "BinaryOperator",
    "UnaryOperator",
    "Number",
    "True",
    "False",
    "AddNot",
)


def their_mutants(file):
    """In cosmic-ray's environment: its operator and occurrence for each mutated tree."""
    from cosmic_ray.mutating import mutate_code
    from cosmic_ray.plugins import get_operator, operator_names

    text, found = Path(file).read_text(), {}
    for name in (name for name in operator_names() if any(part in name for part in KINDRED)):
        occurrence = 0
        while mutated := mutate_code(text, get_operator(name)(), occurrence):
            found[tree_of(mutated)] = [name, occurrence]
            occurrence += 1
    return found


def their_trial(file, operator, occurrence, command):
    """In cosmic-ray's environment: what its `exec` does for one mutant. True if it is killed."""
    from cosmic_ray.mutating import mutate_and_test
    from cosmic_ray.work_item import MutationSpec, TestOutcome

    result = mutate_and_test(
        [MutationSpec(file, operator, occurrence, (0, 0), (0, 1))], command, 3600
    )
    if result.test_outcome not in (TestOutcome.KILLED, TestOutcome.SURVIVED):
        sys.exit(result.output)
    return result.test_outcome == TestOutcome.KILLED


def tree_of(text):
    try:
        return ast.unparse(ast.parse(text))
    except SyntaxError:
        return ""


def in_peer(python, function, *arguments, **options):
    command = [python, __file__, "--call", function.__name__, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, **options))


def cpu_seconds():
    import psutil

    me = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (me, *me.children(recursive=True)))


def timed(function, *arguments):
    began = cpu_seconds()
    answer = function(*arguments)
    return cpu_seconds() - began, answer


def shared_mutants(python, sources):
    from cdv_bench.campaign.mutation.equivalents import find_equivalents
    from cdv_bench.campaign.mutation.mutants import choose

    theirs = {file: in_peer(python, their_mutants, file) for file in sources}
    marked = find_equivalents(sources).reasons
    specs = {each: theirs[each.file].get(tree_of(each.text)) for each in choose(sources)}
    return {mutant: spec for mutant, spec in specs.items() if spec and mutant not in marked}


def cosmic_ray(python, scratch, mutant, spec):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for name in COPIED:
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "package.xml", folder)
    run = [
        str(Path(sys.executable).with_name("cdv-bench")),
        "run",
        "table",
        "--jobs",
        "1",
        "--shrink",
        "0",
    ]
    file, environment = (
        folder / Path(mutant.file).relative_to(ROOT),
        os.environ | {"PYTHONPATH": str(folder)},
    )
    return timed(
        lambda: in_peer(
            python, their_trial, str(file), *spec, shlex.join(run), cwd=folder, env=environment
        )
    )


def compare(python, size, scratch):
    from cdv_bench.campaign.loading import complete
    from cdv_bench.campaign.mutation.scoring import Hunt
    from cdv_bench.campaign.opening import Workers, open_campaign
    from cdv_bench.campaign.selection import select
    from cdv_bench.generate.scenario import Setup

    selection = select(complete(Setup(bench="table")))
    with open_campaign(
        selection.header("mutate"), scratch / "ours", workers=Workers(1)
    ) as campaign:
        specs = shared_mutants(python, campaign.store.description.sources)
        sample = Random(0).sample(list(specs), min(size, len(specs)))
        baseline, _ = timed(selection.run, campaign)
        probing, hunt = timed(Hunt, campaign, list(specs))
        on_sample, kills = timed(hunt.kill, sample)
        on_rest, _ = timed(hunt.kill, [each for each in specs if each not in sample])
    theirs = 0.0
    for mutant in sample:
        seconds, killed = cosmic_ray(python, scratch, mutant, specs[mutant])
        theirs += seconds / len(sample)
        print(
            f"{seconds:6.1f} s  killed: theirs {killed}, ours {mutant in kills}  {mutant.id}",
            flush=True,
        )
    whole = (baseline + probing + on_sample + on_rest) / len(specs)
    print(f"cosmic-ray: {theirs:.1f} s a mutant, on {len(sample)}")
    for label, each in (
        (f"the same {len(sample)}", on_sample / len(sample)),
        (f"all {len(specs)}, with {baseline + probing:.0f} s for the original", whole),
    ):
        print(f"ours, {label}: {each:.2f} s a mutant, {theirs / each:.1f}x")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--call", name, arguments]:
            print(json.dumps(globals()[name](*json.loads(arguments))))
        case [python, *size]:
            with tempfile.TemporaryDirectory() as scratch:
                compare(python, int(size[0]) if size else 12, Path(scratch))
        case _:
            sys.exit(__doc__)
