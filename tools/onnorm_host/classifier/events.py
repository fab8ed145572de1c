"""One-shot movements: the trigger that finds them, and their rows."""

import numpy as np
from scipy.signal import find_peaks

from onnorm.scaling.constants import unscaled
from onnorm.units import scales

from .. import config as configs
from ..errors import UserError
from . import columns
from .dataset import Dataset
from .examples import Examples

REST = ("other", "nothing", "none", "idle", "noise", "background")
_SECONDS = 1.2
_JOLT = "jolt = highpass(amag, {:g}Hz)"  # the acceleration without gravity
_GYRO_FIRST = 1.5  # a turn's peak is the steadier mark, so another signal must be this much clearer
_REST_ROWS = 200


class Events:
    """A row for each movement. `other` labels all that is none of the gestures."""

    unit, least = "events", 3

    def __init__(
        self, data: Dataset, fixed: configs.Settings, any_way_up: bool, other: str | None
    ) -> None:
        wanted = [other.casefold()] if other else REST
        found = [at for at, label in enumerate(data.labels) if label.casefold() in wanted]
        if other and not found:
            raise UserError(f"--other {other} is no label; use one of {', '.join(data.labels)}")
        self._data, self.rest, self._trigger = data, min(found, default=-1), fixed.get("trigger")
        self._fixed = {key: value for key, value in fixed.items() if key not in ("trigger", "hop")}
        self._any_way_up, self._made = any_way_up, dict[str, Examples]()
        self._window = fixed.get("window") or columns.near_seconds(_SECONDS, fixed["rate_hz"])
        self._levels = {} if self._trigger else self._measured()
        if self._levels and "window" not in fixed:
            self._shorten()

    def tables(self, hidden: np.ndarray) -> list[Examples]:
        """The one table, under a trigger that is found with no look at the `hidden` frames."""
        trigger = self._trigger or self._found(hidden)
        if (key := str(trigger)) not in self._made:
            settings = configs.load(self._offered() | {"trigger": trigger}).settings
            self._made[key] = self._with_rest(Examples.of(self._data, settings))
        return [self._made[key]]

    def _offered(self) -> configs.Settings:
        settings = columns.offered(self._fixed, self._window, self._any_way_up, self._window)
        if "derived" not in self._fixed and any(d.startswith("amag ") for d in settings["derived"]):
            settings["derived"].append(_JOLT.format(min(0.5, settings["rate_hz"] / 20)))
        return settings

    def _measured(self) -> dict[str, np.ndarray]:
        """The size at each frame, in the commands' units, of each signal that may trigger."""
        offered = self._offered()
        derived = [text.partition("=")[0].strip() for text in offered["derived"]]
        names = offered["channels"] + derived
        names = [name for name in ("gmag", "jolt") if name in names] or names
        settings = unscaled(offered | {"features": ["sample"], "keep": ["*"]})
        settings["keep"] = [f"{name}_sample" for name in names]
        sizes = np.array([scale for scale, _ in scales(configs.build(settings))[2:]], np.float32)
        return dict(zip(names, (abs(self._data.rows(settings)[1]) * sizes).T, strict=True))

    def _peaks(self, level: np.ndarray, hidden: np.ndarray) -> list[np.ndarray]:
        """For each gesture, its peaks that lie a row's distance from any higher one."""
        peaks = find_peaks(np.r_[0, level, 0], distance=self._window // 2 + 1)[0] - 1
        peaks = peaks[~hidden[peaks]]
        gestures = set(range(len(self._data.labels))) - {self.rest}
        each = [peaks[self._data.classes[peaks] == label] for label in gestures]
        return [own for own in each if len(own)]

    def _found(self, hidden: np.ndarray) -> configs.Settings:
        """Halfway from the lesser peaks to the weakest gesture's, in the clearest signal."""
        ranked = []
        for name, level in self._levels.items():
            usual = np.median(level[~hidden])
            heights = [level[own] for own in self._peaks(level, hidden)] or [level]
            weakest = [np.percentile(own[_are_movements(own)], 10) for own in heights]
            # A class that never stands out is no gesture: it gets no events, and is named for that.
            weak = min((each for each in weakest if each > 2 * usual), default=max(weakest))
            lesser = np.concatenate([own[~_are_movements(own) & (own < weak)] for own in heights])
            calm = np.percentile(lesser, 95) if len(lesser) else usual
            clarity = weak / max(calm, 1e-3) * (_GYRO_FIRST if name == "gmag" else 1)
            ranked.append((clarity, name, np.clip((weak + calm) / 2, 1e-3, max(0.8 * weak, 1e-3))))
        _, name, above = max(ranked)
        return {"signal": name, "above": float(f"{above:.3g}")}

    def _shorten(self) -> None:
        """Until four in five movements have a whole window, as where each is a file."""
        nothing = np.zeros(len(self._data.classes), bool)
        level, pieces = self._levels[self._found(nothing)["signal"]], self._data.pieces
        strong = [own[_are_movements(level[own])] for own in self._peaks(level, nothing)]
        peaks = np.concatenate(strong or [pieces[:1]])
        piece = np.searchsorted(pieces, peaks, "right")
        room = np.percentile(np.minimum(peaks - pieces[piece - 1], pieces[piece] - 1 - peaks), 20)
        while self._window > max(2 * room, columns.WINDOWS[0]):
            self._window //= 2

    def _with_rest(self, events: Examples) -> Examples:
        """Everything else seldom trips the trigger, so it is also taught by plain windows."""
        if self.rest < 0:
            return events
        plain = {key: value for key, value in events.settings.items() if key != "trigger"}
        windows = Examples.of(self._data, plain)
        strays = np.r_[0, np.cumsum(self._data.classes != self.rest)]
        pure = strays[windows.marks + 1] == strays[windows.marks + 1 - self._window]
        windows = windows.only(pure).thinned(_REST_ROWS)
        marks = np.r_[events.marks, windows.marks - events.settings["trigger"]["after"]]
        words, classes = np.r_[events.words, windows.words], np.r_[events.classes, windows.classes]
        return Examples(events.settings, marks, words, classes, events.reach).only(marks.argsort())


def _are_movements(heights: np.ndarray) -> np.ndarray:
    """Those of a gesture's peaks that are over half as high as its typical strong one."""
    top = np.sort(heights)[-2 if len(heights) > 12 else -1]  # one stray knock sets no scale
    return heights >= np.median(heights[heights >= top / 2]) / 2
