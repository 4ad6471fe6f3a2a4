import pytest
from ros.lockstep.echo import events, play

from cdv_bench.core.errors import InputError

pytestmark = pytest.mark.ros

SAYS_SPEED = 'speed = self.declare_parameter("max_speed", 1).value; self.listen(lambda _: speed)'


def with_file(build, folder, text):
    (folder / "robot.yaml").write_text(text)
    return build(SAYS_SPEED, controller='parameter_files=["robot.yaml"]')


def test_a_misspelt_parameter_is_refused(build):
    with pytest.raises(InputError, match=r"'max_sped'\. Did you mean 'max_speed'"):
        play(build(SAYS_SPEED, controller='parameters={"max_sped": 2}'))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("echo: {ros__parameters: {maxspeed: 2}}", "'maxspeed'. Did you mean 'max_speed'"),
        ("echo_node: {ros__parameters: {max_speed: 2}}", "robot.yaml sets no node's.*/echo_node"),
        ("cell: {echo: {ros__parameters: {max_speed: 2}}}", "robot.yaml sets no node's"),
    ],
)
def test_a_parameter_file_that_misses_the_node_is_refused(build, tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        play(with_file(build, tmp_path, text))


@pytest.mark.parametrize("section", ["echo", "/echo", "/**"])
def test_a_parameter_file_may_also_serve_other_programs(build, tmp_path, section):
    text = f"""
map: {{ros__parameters: {{size: 3}}}}
{section}: {{ros__parameters: {{max_speed: 2, colour: red}}}}
"""
    assert events(play(with_file(build, tmp_path, text))) == [(1.0, "2")]


def test_setting_a_parameter_that_the_node_lacks_is_an_error(build):
    runner = build(SAYS_SPEED, actions='SetParameter("hurry", "/echo", "top_speed", 2)')
    assert "/echo has no parameter 'top_speed'" in play(runner, "hurry").error.message
