from random import Random

from hypothesis import given, settings, strategies as st
from kitchen import SETUP, SPACE, scenario

from cdv_bench.generate.domains import Integers
from cdv_bench.generate.sequences import RandomSequences
from cdv_bench.generate.variation import Variation

DECLARED = RandomSequences(
    Integers(2, 6), fixed={-1: "leave"}, order=[("tell Ready", "reach")], weights={"*= 0": 0}
)
VARIATION = Variation(SPACE, SETUP, sequences=DECLARED)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_every_descendant_keeps_to_the_domains_the_constraints_and_the_order(seed):
    random = Random(seed)
    child = VARIATION.fresh(random)
    for _ in range(10):
        child = VARIATION.cross(child, VARIATION.fresh(random), random)
        child = VARIATION.mutate(child, random)
        actions = child.actions
        assert SPACE.check(child) == child
        assert 2 <= len(actions) <= 6
        assert actions[-1] == "leave"
        assert "set gaze = 0" not in actions
        assert "reach" not in actions or "tell Ready" in actions[: actions.index("reach")]


def test_other_noise_changes_only_the_seeds():
    before = scenario("reach", "tell Ready")
    after = VARIATION.reseed(before, Random(0))
    assert (after.steps, after.draws["top"]) == (before.steps, before.draws["top"])
    assert after.draws["noise"] != before.draws["noise"]
