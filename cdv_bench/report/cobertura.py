"""coverage.xml: the controller's code coverage in Cobertura's format (coverage-04.dtd)."""

import time
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cdv_bench.report.code import FileTally
from cdv_bench.report.summary import Summary
from cdv_bench.report.wording import printable


def cobertura(summary: Summary) -> str:
    code = summary.code
    rates = _rates(code.statements, code.branches)
    names = ("lines-covered", "lines-valid", "branches-covered", "branches-valid")
    totals = dict(zip(names, map(str, (*code.statements, *code.branches)), strict=True))
    root = Element("coverage", rates | totals, version="1", timestamp=f"{time.time() * 1000:.0f}")
    SubElement(SubElement(root, "sources"), "source").text = printable(str(code.root))
    package = SubElement(SubElement(root, "packages"), "package", rates)
    package.set("name", printable(code.root.name))
    SubElement(package, "classes").extend([_class(file) for file in code.files.values()])
    indent(root, " ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _rates(lines: tuple[int, int], branches: tuple[int, int]) -> dict[str, str]:
    line, branch = (
        f"{covered / total if total else 1:.4g}" for covered, total in (lines, branches)
    )
    return {"line-rate": line, "branch-rate": branch, "complexity": "0"}


def _class(file: FileTally) -> Element:
    coverage, name = file.coverage, printable(file.name)
    statements = len(coverage.executed), len(coverage.statements)
    rates = _rates(statements, (coverage.branches_taken, coverage.branch_count))
    element = Element("class", rates, name=Path(name).name, filename=name)
    SubElement(element, "methods")
    lines = SubElement(element, "lines")
    for number in sorted(coverage.statements):
        hits = str(int(number in coverage.executed))
        line = SubElement(lines, "line", number=str(number), hits=hits)
        if total := len(coverage.branches.get(number, ())):
            taken = total - len(coverage.missing_branches.get(number, ()))
            line.set("branch", "true")
            line.set("condition-coverage", f"{100 * taken // total}% ({taken}/{total})")
    return element
