"""What the bench and its controller know of the arm, read from a file so that it can be swapped."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveFloat

OWN_CELL = str(Path(__file__).with_name("cell.toml"))


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Gripper(_Table):
    """The driven finger `joint`, its positions when `open` and `closed`, and its `speed`."""

    joint: str
    open: float
    closed: float
    speed: PositiveFloat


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
    return Cell(**tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
