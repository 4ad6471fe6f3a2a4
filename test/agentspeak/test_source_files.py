import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.agentspeak.library.registry import ACTIONS
from cdv_bench.agentspeak.loading import load_program, load_programs, parse_program
from cdv_bench.agentspeak.system import System
from cdv_bench.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("b.\n+!g <- a\n b.", "3: expected ';' or '.', found 'b'"),
        ("b.\n+!g <- a", "2: expected ';' or '.', found the end"),
        ('\n+!g <- .print("a).', "2: a string is never closed"),
        ("\n/* b.", "2: a comment is never closed"),
        ("X.", "1: expected a belief"),
        ("+!g <- 3.", "1: expected an action"),
        ('\n{ include("gone.asl") }', "2: the included file .* does not exist"),
        ('{ include("a.asl") }', "1: .* includes itself"),
        ("{ begin dg(g) }", "1: plan patterns such as {begin dg} are not supported"),
        ('{ inclde("b.asl") }', "1: unknown directive"),
        ("+!g <- !h.\n{ +!h. }", "2: sub-plans"),
        ("+!g <: b <- a.", "1: goal conditions"),
        pytest.param("+!g <- " + "if (b) {" * 999, "1: nested deeper", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "a.asl").write_text(text)
    with pytest.raises(InputError, match=f"a.asl:{cause}"):
        load_program(tmp_path / "a.asl")


def test_an_included_file_is_read_once_and_keeps_its_own_lines(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "b.asl").write_text('{ include("c.asl") }')
    (tmp_path / "lib" / "c.asl").write_text("\n+!g.")
    (tmp_path / "a.asl").write_text('{ include("lib/b.asl") } { include("lib/c.asl") }')
    [plan] = load_program(tmp_path / "a.asl").plans
    assert plan.where == (str(tmp_path / "lib" / "c.asl"), 2)


def test_two_files_cannot_name_one_agent(tmp_path):
    (tmp_path / "a.asl").touch()
    with pytest.raises(InputError, match="already names an agent 'a'"):
        load_programs([tmp_path / "a.asl"] * 2)


def ends_or_names_a_line(text):
    try:
        return System({"a": parse_program(text)}).run(200).ending
    except InputError as error:
        return error.where.file


WORDS = [
    *"gbX_1()[]{}|&;,+-!?=<~:@*/",
    "<-",
    "!!",
    "::",
    ":-",
    "=..",
    "not",
    "if",
    "for",
    '"s"',
    "|&|",
]


@settings(max_examples=300)
@given(
    st.sampled_from(["", "!g. +!g <- ", "!g. +!g : "]), st.lists(st.sampled_from(WORDS), max_size=7)
)
def test_any_text_runs_or_is_refused(start, words):
    assert ends_or_names_a_line(start + " ".join(words) + " .")


ARGUMENTS = [
    "X",
    "a",
    "g",
    "1",
    "-1",
    '"s"',
    "[]",
    "[a, 1]",
    "[a | T]",
    "f(X)",
    "{+!g}",
    "tell",
    "X[a]",
]


@settings(max_examples=600)
@given(
    st.sampled_from(sorted(ACTIONS)),
    st.lists(st.sampled_from(ARGUMENTS), max_size=4),
    st.booleans(),
)
def test_any_arguments_of_an_internal_action_are_handled(name, arguments, in_context):
    call = f"{name}({', '.join(arguments)})"
    assert ends_or_names_a_line(f"!g. +!g {':' if in_context else '<-'} {call}.")


def test_the_command_prints_under_each_agents_name_however_the_file_was_saved(cli, tmp_path):
    ping = '\ufeff// ping\r\n!g.\r\n+!g <- .send(pong, tell, ball("é")); wave.'
    (tmp_path / "ping.asl").write_bytes(ping.encode())
    (tmp_path / "pong.asl").write_bytes(b'// pong\r+ball(X)[source(S)] <- .print(X, " from ", S).')
    done = cli("agents", "run", "ping.asl", "pong.asl", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "[pong] é from ping\n")
    assert "ping.asl:3: agent ping: no environment offers the action wave" in done.stderr


def test_checking_does_not_run_and_running_names_the_loop(cli, tmp_path):
    (tmp_path / "a.asl").write_text("!g(0).\n+!g(N) <- !g(N + 1).")
    assert cli("agents", "check", "a.asl", cwd=tmp_path).returncode == 0
    done = cli("agents", "run", "a.asl", "--steps", "50", cwd=tmp_path)
    assert done.returncode == 2
    assert (
        done.stderr
        == "error: a.asl:2: stopped after 50 steps: agent a is looping in the plan +!g(N)\n"
    )
