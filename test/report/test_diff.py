import pytest
from stored import FAR, FILE, JAMS, NEAR, SOURCE, broken, description, reported, result

from cdv_bench.core.errors import InputError
from cdv_bench.report.diff import Comparison


@pytest.fixture
def compared(tmp_path):
    def run(before, after, **options):
        return Comparison(
            reported(tmp_path / "old", before), reported(tmp_path / "new", after, **options)
        )

    return run


def test_a_failure_that_was_there_before_is_not_new(compared):
    comparison = compared([result("a", "failed")], [result("a", "failed")])
    assert (comparison.exit_code, comparison.new_failures) == (0, {})


def test_a_new_failure_or_error_exits_1(compared):
    after = [result("a", "failed", "failed"), result("b"), broken("c")]
    comparison = compared([result("a", "failed"), result("b", "failed")], after)
    assert comparison.new_failures == {"R2": ["a"], "Error": ["c"]}
    assert comparison.fixed == {"R1": ["b"]}
    assert comparison.exit_code == 1


def test_a_test_that_was_not_run_again_is_not_called_fixed(compared):
    assert compared([result("a"), result("b", "failed")], [result("a")]).fixed == {}


def test_each_kind_of_lost_coverage_is_named(compared):
    after = result("a", r2="not_checked", bins=["in/fast"], arcs=FAR, taken=[JAMS])
    comparison = compared([result("a")], [after])
    assert comparison.lost == {
        "Requirements exercised": ["R2"],
        "Bins of side_by_pace": ["in/slow"],
        "Transitions": ["Shut (open) → done"],
        "Statements": ["opener.py:3"],
        "Branches": ["opener.py:2 → 3"],
    }
    assert comparison.gained["Statements"] == ["opener.py:4"]
    assert comparison.exit_code == 1


@pytest.mark.parametrize(("arcs", "lost"), [(NEAR, None), (FAR, ["opener.py:4"])])
def test_lines_are_followed_through_an_edit(compared, arcs, lost):
    moved = [tuple(line + 1 if line > 0 else line - 1 for line in arc) for arc in arcs]
    edited = description(sources={FILE: f"# A new first line\n{SOURCE}"})
    comparison = compared([result("a")], [result("a", arcs=moved)], bench=edited)
    assert comparison.lost.get("Statements") == lost


def test_different_benches_are_not_compared(compared):
    with pytest.raises(InputError, match="'gate', not 'door'"):
        compared([], [], bench=description(name="gate"))


def test_the_command_prints_the_changes_and_exits_by_them(compared, tmp_path, cli):
    compared([result("a")], [result("a", "failed")], seed=3)
    worse = cli("diff", tmp_path / "old", tmp_path / "new")
    better = cli("diff", tmp_path / "new", tmp_path / "old", "--markdown")
    assert (worse.returncode, better.returncode) == (1, 0)
    assert "Newly fails" in worse.stdout
    assert "seed was 0 and is now 3" in worse.stdout
    assert "### No longer fails" in better.stdout


def test_an_unfinished_campaign_is_never_cleared(compared):
    assert compared([result("a"), result("b")], [result("a")], finished=False).exit_code == 3


def test_an_option_that_is_empty_or_off_is_no_difference(compared):
    options = {"--map": [], "--use-sim-time": False, "--shrink": 0}
    comparison = compared([result("a")], [result("a")], options=options)
    assert comparison.cautions == ["--shrink was not given and is now 0"]
