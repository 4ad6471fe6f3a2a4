from pathlib import Path

import pytest

from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("speed = 0.08", "speed = 0", "gripper.speed: .*greater than 0"),
        ("lever =", "levre =", "lever: Field required"),
        ("home = [1.5708, ", "home = [", "poses.home needs 6 positions"),
        ("[poses]", "[poses", r".*line \d+"),
    ],
)
def test_a_mistake_in_a_cells_file_is_refused_with_its_place(tmp_path, right, wrong, cause):
    (file := tmp_path / "mine.toml").write_text(Path(OWN_CELL).read_text().replace(right, wrong))
    with pytest.raises(ValueError, match=f"mine.toml: {cause}"):
        read_cell(str(file))
