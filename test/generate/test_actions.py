import pytest
from kitchen import idle

from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Action, Alphabet


async def awaiting(stage):
    pass


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Action("go", awaiting), "needs a plain function"),
        (
            lambda: Action("go {a} {b}", idle, values=dict.fromkeys("ab", range(10**9))),
            "over 100,000",
        ),
        (lambda: Action("go {a:.1f}", idle, values={"a": ["far"]}), "Unknown format code"),
        (lambda: Action("go {a}", idle), "has placeholders"),
        (lambda: Action("go", lambda: None), "needs a function of"),
    ],
)
def test_a_bad_action_is_blamed_on_its_line(declare, message):
    with pytest.raises(InputError, match=rf"test_actions.py:\d+: .*{message}"):
        Alphabet([declare()])
