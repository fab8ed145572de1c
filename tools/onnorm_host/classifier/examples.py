"""Rows to learn from, for each window that the recordings allow."""

from dataclasses import dataclass, replace

import numpy as np

from .. import config as configs
from ..errors import UserError
from . import columns
from .dataset import Dataset, Tell

_SECONDS = (0.6, 1.2, 2.5)
_ROWS = 2000  # that a table should have, if overlapping its windows can give them
_LEAST_WINDOWS = 4  # a class needs so many side by side, to be split twice over
_SCRAP = 0.1  # of the largest class


@dataclass(frozen=True)
class Examples:
    settings: configs.Settings  # for the board
    marks: np.ndarray  # in order, the frame that gives each row its class
    words: np.ndarray
    classes: np.ndarray
    reach: int  # marks that are nearer than this may share frames

    @classmethod
    def of(cls, data: Dataset, settings: configs.Settings, hop: int | None = None) -> "Examples":
        """The labelled rows. `hop` takes the place of the config's, for these only."""
        marks, words = marked(data, settings | {"hop": hop} if hop else settings)
        known = data.classes[marks] >= 0
        words = words[known, : len(columns.names(settings))]
        reach = settings["window"] + (hop or 0)
        return cls(settings, marks[known], words, data.classes[marks[known]], reach)

    def only(self, which: np.ndarray) -> "Examples":
        parts = {name: getattr(self, name)[which] for name in ("marks", "words", "classes")}
        return replace(self, **parts)

    def apart_from(self, tested: np.ndarray) -> "Examples":
        """Those that share no frame with any whose mark is in this mask."""
        marks = self.marks[tested[self.marks]]
        before = np.searchsorted(marks, self.marks - self.reach, "right")
        return self.only(before == np.searchsorted(marks, self.marks + self.reach))

    def thinned(self, most: int) -> "Examples":
        """With each class cut evenly to its share of about `most`."""
        present, picks = np.unique(self.classes), []
        for label in present:
            own = np.flatnonzero(self.classes == label)
            count = min(len(own), max(most // len(present), 50))
            picks.append(own[np.arange(count) * len(own) // count])
        return self.only(np.sort(np.concatenate(picks))) if picks else self


def marked(
    data: Dataset, settings: configs.Settings, breaks: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """As `data.rows`. A row has the class of its last frame; an event, that of its peak."""
    ends, words = data.rows(settings, [] if breaks is None else breaks.tolist())
    return ends - settings.get("trigger", {}).get("after", 0), words


class Sliding:
    """Rows at every hop."""

    unit, least = "windows", _LEAST_WINDOWS
    rest = -1  # the class of everything else

    def __init__(self, data: Dataset, fixed: configs.Settings, any_way_up: bool) -> None:
        self.notes: list[str] = []  # for the user, once there is a model
        windows = [fixed["window"]] if "window" in fixed else _windows(data, self.notes.append)
        windows = sorted({max(window, fixed.get("hop", 1)) for window in windows})
        self._tables = []
        for window in windows:
            settings = columns.offered(fixed, window, any_way_up)
            hop = settings["hop"]
            if settings["scale"] == "none":  # so that a row is the same at any hop
                wanted = np.count_nonzero(data.classes >= 0) / _ROWS
                hop = int(np.clip(hop * 2 ** np.floor(np.log2(wanted / hop)), 1, window))
            self._tables.append(Examples.of(data, settings, max(hop, window // 16)))

    def tables(self, hidden: np.ndarray) -> list[Examples]:
        """One for each window, longest last, made with no look at the `hidden` frames."""
        return self._tables


def _windows(data: Dataset, tell: Tell) -> list[int]:
    """Those worth trying, shortened until each class has enough, and half its frames end one."""
    ages, size, rate = data.ages(), len(data.labels) + 1, data.settings["rate_hz"]
    whole = np.bincount(data.classes + 1, minlength=size)[1:]
    wanted = {columns.near_seconds(seconds, rate) for seconds in _SECONDS}
    # A scrap of one class, as from a key pressed by mistake, must not shorten the window of all.
    scraps = (whole < _LEAST_WINDOWS * min(wanted)) & (whole < _SCRAP * whole.max())
    if scraps.any():
        raise too_few(data, np.flatnonzero(scraps), f"windows of {min(wanted)} frames")
    fitting: list[int] = []
    for window in columns.WINDOWS:
        ends = np.bincount(data.classes[ages >= window] + 1, minlength=size)[1:]
        short = ends < np.maximum(whole / 2, _LEAST_WINDOWS * window)
        if short.any() and not fitting:
            raise too_few(data, np.flatnonzero(short), f"windows, even of {window} frames")
        if not short.any():
            fitting.append(window)
        elif window == 2 * fitting[-1] <= max(wanted):
            names = ", ".join(data.labels[label] for label in np.flatnonzero(short))
            tell(
                f"no window over {fitting[-1]} frames ({fitting[-1] / rate:.2g} s) is tried; "
                f"for that, make longer recordings of {names}"
            )
    return sorted(wanted) if max(wanted) in fitting else fitting[-len(wanted) :]


def too_few(data: Dataset, labels: np.ndarray, what: str, step: str = "") -> UserError:
    """The refusal that names these classes and their files."""
    named = []
    for label in labels.tolist():
        files = [data.names[file] for file in np.unique(data.files[data.classes == label])]
        named.append(f"{data.labels[label]} ({', '.join(files[:5] + ['...'] * (len(files) > 5))})")
    return UserError(
        f"too few {what}, to both learn and test: {', '.join(named)}; "
        f"record more of each{step}, or leave it out"
    )
