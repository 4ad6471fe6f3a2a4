import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.core.files import read_text


def test_a_byte_order_mark_and_other_line_ends_read_as_a_clean_file(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\rthree\n")
    assert read_text(path) == "one\ntwo\nthree\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"ok\n\xe9t\xe9", "a.txt:2: is not UTF-8"), (b"x" * 11, "larger than"), (None, "No such")],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    if content:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "a.txt", limit=10)
