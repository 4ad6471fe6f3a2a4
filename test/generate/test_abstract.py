import pytest
from hypothesis import given, strategies as st
from kitchen import ALPHABET

from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import read_abstract_tests

ACTIONS = ("tell Ready", "set gaze = 1")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("abstract") / "one.txt"

    def read(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_abstract_tests(file, ALPHABET)[0].actions

    return read


@pytest.mark.parametrize(
    "text",
    [
        "tell Ready\nset gaze = 1",
        "\ufefftell Ready\r\nset gaze = 1\r\n\r\n",
        "tell Ready\rset gaze = 1\r",
        "\n  TELL\tready \n\nSet\u00a0Gaze=1\n",
        "# a title\ntell Ready  # why\n// off\nset gaze = 1\n",
    ],
)
def test_line_ends_case_spacing_and_comments_carry_no_meaning(read, text):
    assert read(text) == ACTIONS


def test_an_empty_file_is_a_test(read):
    assert read("") == ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("leave\n\nset gaze = 2\n", r"one.txt:3: unknown action 'set gaze = 2'. Did you mean"),
        ("leave".encode("utf-16"), "not UTF-8"),
        pytest.param("leave\n" * 10_001, "one.txt:10001: has more than 10,000 actions", id="long"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*ACTIONS, "\n", "#", " "]) | st.text(max_size=3)).map("".join))
def test_any_text_gives_known_actions_or_an_input_error(read, text):
    try:
        actions = read(text)
    except InputError:
        return
    assert set(actions) <= set(ALPHABET.calls)


def test_a_folder_gives_its_text_files_in_natural_order(tmp_path):
    for name in ("t10.txt", "t2.TXT", "._t1.txt", "notes.md"):
        (tmp_path / name).write_text("leave")
    assert [test.name for test in read_abstract_tests(tmp_path, ALPHABET)] == ["t2", "t10"]


def test_a_folder_without_tests_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.txt file"):
        read_abstract_tests(tmp_path, ALPHABET)
