"""What a recording holds between its frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Gap:
    """Frames are missing here."""

    lost: int  # 0 if nobody knows how many
    where: str = ""


@dataclass(frozen=True)
class Label:
    """The label of the frames that follow."""

    text: str


@dataclass(frozen=True)
class Relearn:
    """The board was told to learn its baseline again."""


@dataclass(frozen=True)
class Restart:
    """The board was reset, and began again at frame 0."""

    settings: dict[str, Any]
    rate_hz: float | None


@dataclass(frozen=True)
class State:
    """What the board had learned when its frames began, and its standing alarms."""

    saved: bytes  # for Pipeline.restore
    owner: str  # `raw.owner` of the pipeline that saved it
    where: str = ""


Event = Gap | Label | Relearn | Restart | State
Item = np.ndarray | Event
