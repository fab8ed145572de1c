"""A machine's states from recordings, by the board's own learning."""

from collections.abc import Callable, Iterator, Sequence

from onnorm.engine.context import LEFT_TO_LEARN

from .. import config as configs
from ..errors import UserError
from ..recording.events import Gap, Item, Relearn, Restart, State
from .replay import Frames, steps
from .runner import Runner

_FEWEST_ROWS, _MOST_ROWS = 20, 1 << 23


class _Joined:
    """Recordings as one, with gaps between, and without what their boards had learned."""

    def __init__(
        self, settings: configs.Settings, rate_hz: float | None, parts: Sequence[Frames]
    ) -> None:
        self.settings, self.rate_hz, self._parts = settings, rate_hz, parts
        self.length = sum(part.length for part in parts)

    def __iter__(self) -> Iterator[Item]:
        for part in self._parts:
            for item in part:
                if not isinstance(item, Relearn | State):
                    yield Gap(0) if isinstance(item, Restart) else item
            yield Gap(0)


def fit_states(
    settings: configs.Settings,
    recordings: Sequence[Frames],
    rate_hz: float | None,
    tell: Callable[[str], object],
) -> configs.Settings:
    """`settings` with policy frozen, and the states of the recordings added to its own, if any."""
    joined = _Joined(settings | {"policy": "learn"}, rate_hz, recordings)
    rows = sum(len(step.words) for step in steps(joined))
    runner = Runner(joined.settings, rate_hz)
    row_s = settings["hop"] / runner.pipeline.rate_hz
    if not 2 <= rows <= _MOST_ROWS:
        step = "record for longer" if rows < 2 else f"give at most {_MOST_ROWS * row_s:.0f} s"
        raise UserError(f"the recordings give {rows} row{'s' * (rows != 1)} to fit; {step}")
    runner.pipeline.status[LEFT_TO_LEARN] = rows
    for _ in steps(joined, lambda *_: runner):
        pass
    constants = runner.pipeline.baseline()
    count = len(constants["states"])
    tell(f"the machine has {count} state{'s' * (count != 1)}")
    fewest = _FEWEST_ROWS * settings["window"] / settings["hop"]
    if rows >= fewest:
        constants.pop("alarm", None)
    elif "constants" not in settings or "alarm" in constants:
        constants["alarm"] = "off"
        tell(
            f"the detector's alarm is off: {rows * row_s:.3g} s is too little for sound alarm "
            f"limits; fit on {fewest * row_s + 1:.0f} s or more"
        )
    return configs.load(settings | {"policy": "frozen", "constants": constants}).settings
