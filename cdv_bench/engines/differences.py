"""Velocities of bodies that are posed rather than simulated, from their successive poses."""

from collections.abc import Sequence

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.scene.pose import Pose


def _turn_rates() -> Floats:
    """The bilinear map from a quaternion and its predecessor to the small turn between them."""
    units = [Pose(0, 0, 0, *row) for row in np.eye(4).tolist()]
    return 2 * np.array([(now @ before.inverse())[4:] for now in units for before in units])


_TURN_RATES = _turn_rates()


class Differences:
    """Fills velocity columns in from pose columns. Each is given by the first of its columns."""

    def __init__(self, columns: Sequence[tuple[int, int]], row: Floats, timestep: float) -> None:
        self._poses = np.array([np.arange(pose, pose + 7) for pose, _ in columns])
        self._velocities = np.array([np.arange(velocity, velocity + 6) for _, velocity in columns])
        self._last = row[self._poses][None]
        self._rate = 1 / timestep
        self.moving = False

    def fill(self, out: Floats) -> None:
        """The columns are zero on entry, since the engines take these bodies to be still."""
        now = out[:, self._poses]
        before = np.concatenate([self._last, now[:-1]])
        self._last = now[-1:]
        change = now - before
        self.moving = bool(change[-1].any())
        if self.moving or change.any():
            products = now[..., 3:, None] * before[..., None, 3:]
            products = products.reshape(*now.shape[:2], 16)
            side = np.sign(products[..., ::5].sum(axis=2, keepdims=True))  # q and -q are one turn
            change[..., 3:6] = products @ _TURN_RATES * side
            out[:, self._velocities] = change[..., :6] * self._rate
