import re
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.core.files import MAX_FILE_BYTES
from cdv_bench.specification.entries import Entry
from cdv_bench.specification.reading import read_specification


def value(kind, definition, attribute="", inner=""):
    reference = f"ATTRIBUTE-DEFINITION-{kind}-REF"
    return (
        f"<ATTRIBUTE-VALUE-{kind} {attribute}><DEFINITION><{reference}>{definition}</{reference}>"
        f"</DEFINITION>{inner}</ATTRIBUTE-VALUE-{kind}>"
    )


def xhtml(definition, markup):
    return value("XHTML", definition, inner=f"<THE-VALUE><h:div>{markup}</h:div></THE-VALUE>")


def hazards(*names):
    references = "".join(f"<ENUM-VALUE-REF>{name}</ENUM-VALUE-REF>" for name in names)
    return value("ENUMERATION", "hazard", inner=f"<VALUES>{references}</VALUES>")


def spec_object(number, *values):
    identifier = value("INTEGER", "id", f'THE-VALUE="{number}"')
    return (
        f'<SPEC-OBJECT IDENTIFIER="o{number}"><VALUES>{identifier}{"".join(values)}</VALUES>'
        "<TYPE><SPEC-OBJECT-TYPE-REF>row</SPEC-OBJECT-TYPE-REF></TYPE></SPEC-OBJECT>"
    )


def outline(number, *children):
    return (
        f'<SPEC-HIERARCHY IDENTIFIER="h{number}"><OBJECT><SPEC-OBJECT-REF>o{number}'
        f"</SPEC-OBJECT-REF></OBJECT><CHILDREN>{''.join(children)}</CHILDREN></SPEC-HIERARCHY>"
    )


WORDING = "<h:p>Under <h:b>2</h:b>\n m/s<h:sup>2</h:sup> &amp; slow</h:p><h:p>Always</h:p>"
DOCUMENT = f"""<?xml version="1.0" encoding="UTF-8"?>
<REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"
 xmlns:h="http://www.w3.org/1999/xhtml"><CORE-CONTENT><REQ-IF-CONTENT>
<DATATYPES><DATATYPE-DEFINITION-ENUMERATION IDENTIFIER="hazards"><SPECIFIED-VALUES>
 <ENUM-VALUE IDENTIFIER="e1" LONG-NAME="Impact"/><ENUM-VALUE IDENTIFIER="e2" LONG-NAME="Crushing"/>
</SPECIFIED-VALUES></DATATYPE-DEFINITION-ENUMERATION></DATATYPES>
<SPEC-TYPES><SPEC-OBJECT-TYPE IDENTIFIER="row"><SPEC-ATTRIBUTES>
 <ATTRIBUTE-DEFINITION-INTEGER IDENTIFIER="id" LONG-NAME="ReqIF.ForeignID"/>
 <ATTRIBUTE-DEFINITION-XHTML IDENTIFIER="text" LONG-NAME="ReqIF.Text"/>
 <ATTRIBUTE-DEFINITION-XHTML IDENTIFIER="chapter" LONG-NAME="ReqIF.ChapterName"/>
 <ATTRIBUTE-DEFINITION-BOOLEAN IDENTIFIER="gone" LONG-NAME="ReqIF.ForeignDeleted"/>
 <ATTRIBUTE-DEFINITION-ENUMERATION IDENTIFIER="hazard" LONG-NAME="Hazard">
  <DEFAULT-VALUE>{hazards("e1")}</DEFAULT-VALUE></ATTRIBUTE-DEFINITION-ENUMERATION>
</SPEC-ATTRIBUTES></SPEC-OBJECT-TYPE><SPECIFICATION-TYPE IDENTIFIER="module"><SPEC-ATTRIBUTES>
 <ATTRIBUTE-DEFINITION-XHTML IDENTIFIER="prefix" LONG-NAME="ReqIF.Prefix"/>
</SPEC-ATTRIBUTES></SPECIFICATION-TYPE></SPEC-TYPES>
<SPEC-OBJECTS>{spec_object(1, xhtml("chapter", "Safety"))}
 {spec_object(2, xhtml("text", WORDING), hazards("e1", "e2"))}
 {spec_object(3, xhtml("text", "Stops <h:del>slowly</h:del>"))}
 {spec_object(4, xhtml("text", "Old"), value("BOOLEAN", "gone", 'THE-VALUE="true"'))}
</SPEC-OBJECTS><SPECIFICATIONS><SPECIFICATION IDENTIFIER="s">
 <VALUES>{xhtml("prefix", "SR-")}</VALUES><CHILDREN>{outline(1, outline(3), outline(2))}</CHILDREN>
</SPECIFICATION></SPECIFICATIONS></REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>"""
ENTRIES = [
    Entry(id="SR-3", text="Stops [struck out: slowly]", columns={"Hazard": "Impact"}),
    Entry(id="SR-2", text="Under 2 m/s^2 & slow\nAlways", columns={"Hazard": "Impact, Crushing"}),
]


def read(folder, text):
    (folder / "list.reqif").write_bytes(text.encode())
    return read_specification(folder / "list.reqif").entries


def zipped(folder, text):
    with ZipFile(folder / "list.REQIFZ", "w", ZIP_DEFLATED) as archive:
        archive.writestr("picture.png", b"\x89PNG")
        archive.writestr("module/list.reqif", text)
    return read_specification(folder / "list.REQIFZ").entries


@pytest.mark.parametrize("reader", [read, zipped])
@pytest.mark.parametrize(
    "text",
    [
        DOCUMENT,
        "\ufeff" + DOCUMENT.replace("\n", "\r\n"),
        re.sub(r"<(/?)(?=[A-Z])", r"<\1r:", DOCUMENT).replace("xmlns=", "xmlns:r="),
    ],
    ids=["plain", "windows", "prefixed"],
)
def test_requirements_come_in_outline_order_without_headings(tmp_path, reader, text):
    assert reader(tmp_path, text) == ENTRIES


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_a_file_in_another_encoding_reads_the_same(tmp_path, encoding):
    text = DOCUMENT.replace("UTF-8", encoding).replace("Always", "At 90°")
    (tmp_path / "list.reqif").write_text(text, encoding)
    assert read_specification(tmp_path / "list.reqif").entries[1].text.endswith("\nAt 90°")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<sdf/>", "is not ReqIF"),
        (DOCUMENT[:-20], "not well-formed"),
        (DOCUMENT.replace(">o3<", ">o9<"), r"list.reqif:\d+: .* refers to 'o9'"),
    ],
    ids=["other", "cut", "dangling"],
)
def test_a_damaged_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_archive_that_is_too_large_or_no_archive_is_refused(tmp_path):
    with pytest.raises(InputError, match="more than the limit"):
        zipped(tmp_path, " " * (MAX_FILE_BYTES + 1))
    (tmp_path / "plain.reqifz").write_text(DOCUMENT)
    with pytest.raises(InputError, match="cannot be read as zipped ReqIF"):
        read_specification(tmp_path / "plain.reqifz")
