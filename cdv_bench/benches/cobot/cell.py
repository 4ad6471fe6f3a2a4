"""What the bench and its controller know of the arm, read from a file so that it can be swapped."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

OWN_CELL = str(Path(__file__).with_name("cell.toml"))


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Gripper(_Table):
    """The driven finger `joint`, its positions when `open` and `closed`, and its `speed`."""

    joint: str
    open: float
    closed: float
    speed: PositiveFloat

    @property
    def travel(self) -> float:
        return abs(self.open - self.closed)


class Poses(_Table):
    """The arm's joint positions, in radians."""

    home: list[float]
    grasp: list[float]
    lifted: list[float]
    offer: list[float]


class Cell(_Table):
    """The keys are explained in `cell.toml`."""

    world: str | None = None
    joints: list[str]
    links: list[str]
    wrist: str
    lever: PositiveFloat
    gripper: Gripper
    poses: Poses
    porters: list[str]


def read_cell(path: str) -> Cell:
    """Raises ValueError, with the file and the key, for one that describes no cell."""
    try:
        cell = Cell(**tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    for name, pose in cell.poses:
        if len(pose) != len(cell.joints):
            raise ValueError(f"{path}: poses.{name} needs {len(cell.joints)} positions")
    return cell
