import csv
import io

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.core.errors import InputError
from cdv_bench.specification.entries import Entry, tidy
from cdv_bench.specification.reading import read_specification

CELLS = st.text('ab7é≤ ,;|\t\n"=#', max_size=12).map(tidy)


def read(folder, text, name="list.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_specification(folder / name).entries


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    cells=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    headings=st.sampled_from([("ID", "Text"), ("req_id", "DESCRIPTION"), ("No.", "Requirement")]),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "sep=;\n", "Cell 4: requirements, issue 2\n\n"]),
    padding=st.sampled_from(["", " ", "\xa0"]),
    spare=st.integers(0, 2),
)
def test_every_way_of_saving_reads_the_same(
    tmp_path_factory, cells, headings, order, separator, line_end, quoting, above, padding, spare
):
    rows = [(*headings, "Hazard"), *((f"R{n}", *pair) for n, pair in enumerate(cells))]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator, quoting=quoting)
    for row in rows:
        writer.writerow([padding + row[place] + padding for place in order] + [""] * spare)
        writer.writerows([[""] * 3] * spare)
    text = (above + saved.getvalue()).replace("\r\n", "\n").replace("\n", line_end)
    assert read(tmp_path_factory.getbasetemp(), text) == [
        Entry(id=name, text=wording, columns={"Hazard": hazard} if hazard else {})
        for name, wording, hazard in rows[1:]
    ]


def test_a_typed_file_with_sections_keeps_every_requirement(tmp_path):
    text = 'ID, Text, Note, Note\n2 Safety\nR1, "Stop, then wait" , a, b\nID,Text,Note,Note\nR2\n'
    assert read(tmp_path, text) == [
        Entry(id="R1", text="Stop, then wait", columns={"Note": "a", "Note (2)": "b"}),
        Entry(id="R2", text=""),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R1,Stops\n", "list.csv:1: no row names the columns"),
        ("", "list.csv: is empty"),
        ("ID,Text\n", "lists no requirements"),
        ('ID,Text\nR1,"a\nb"\nR1,c\n', r"list.csv:4: the id 'R1' is also at .*list.csv:2"),
        ("ID,Text\n,Stops\n", "list.csv:2: the row has nothing under 'ID'"),
        ("ID,Text\nR1,Stops, then waits\n", "list.csv:2: the row has 3 cells"),
        ('ID,Text\nR1,"Stops\nR2,Waits\n', "list.csv:2: .* quote unclosed"),
    ],
)
def test_a_file_that_could_lose_a_requirement_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize(
    "wording",
    [
        "Ø5 ±0.1 mm at 90° – “slow” is 2 m/s² for 5 µs… it’s §5.11",
        "L'arrêt à côté de l'opérateur est très sûr",
        "Der Greifer öffnet spätestens bei „größerer“ Kraft",
        "Não há ação",
    ],
)
def test_excels_encodings_read_the_same(tmp_path, encoding, wording):
    saved = f"ID\tText\r\nR1\t{wording}\r\n".encode(encoding)
    assert read(tmp_path, saved, "list.txt") == [Entry(id="R1", text=wording)]


def test_a_workbook_is_refused_with_what_to_do(tmp_path):
    with pytest.raises(InputError, match="Save it as CSV"):
        read(tmp_path, "PK", "list.xlsx")
