import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
RUNNABLE = re.compile(r"^```python\n(# runnable\b.*?)^```", re.M | re.S)
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.M | re.S)


def programs():
    for page in PAGES:
        text = page.read_text()
        for block in RUNNABLE.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            marks = [pytest.mark.ros] if "import rclpy" in block[1] else []
            yield pytest.param(block[1], id=f"{page.name}:{line}", marks=marks)


@pytest.mark.parametrize("program", list(programs()))
def test_a_runnable_example_runs(program, tmp_path):
    (tmp_path / "example.py").write_text(program)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", CODE.sub("", page.read_text())):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
