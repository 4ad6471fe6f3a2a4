import pytest

from cdv_bench.core.spelling import is_slip


@pytest.mark.parametrize(
    "pair", ["raedy ready", "hlep help", "opened open", "human_ready humanReady", "ESTOP e-stop"]
)
def test_a_misspelling_is_a_slip(pair):
    assert is_slip(*pair.split())


@pytest.mark.parametrize(
    "pair",
    [
        *("unsafe safe", "not_ready ready", "humanNotReady humanReady", "disabled enabled"),
        *("motor_off motor_on", "zone_b zone_a", "error_101 error_110", "stopping stopped"),
    ],
)
def test_a_word_of_another_meaning_is_not(pair):
    assert not is_slip(*pair.split())
