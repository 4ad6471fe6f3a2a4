import re
from pathlib import Path

from cdv_bench.attach import patching

PACKAGE = Path(patching.__file__).parents[1]


def test_every_module_that_patches_is_listed_and_no_other():
    patches = re.compile(r"list\[Patch\]|: Patch =|^ +smach\.([\w.]+ =|set_loggers)", re.MULTILINE)
    found = {
        file.relative_to(PACKAGE).as_posix()
        for file in PACKAGE.rglob("*.py")
        if patches.search(file.read_text())
    }
    assert found == set(re.findall(r"^- (\S+\.py):", patching.__doc__, re.MULTILINE))
