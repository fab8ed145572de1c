"""The constants of a frozen or learning pipeline, with their drift monitor."""

from .. import config_error
from ..engine.context import ALARM_CHANGES, LEFT_TO_LEARN
from ..fixedpoint.buffers import clear
from ..fixedpoint.rational import five_digits, nearest, spelled
from .limits import FARTHEST, LIMITS
from .monitor import TRAINING, monitor
from .running import WORDS, constants_of, packed, set_constants, unpacked
from .schedules import schedule, updates_a_second

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any

    from ..config.settings import Config
    from ..engine.plan import Plan

_MOST_UPDATES = 1 << 23
_NEVER = 2047  # a size that no deviation has
_ALARM_KEYS = ("variance", "max_shift", "min_variance", "max_variance")


def _text(value: int, bits: int, stored: "Callable[[int], int]" = int) -> str:
    """value / 2**bits, as a decimal with enough places to be `stored` as the same."""
    size, tens = abs(value), 10000
    digits = nearest(size * tens, 1 << bits)
    while tens >> bits == 0 and stored(nearest(digits << bits, tens)) != stored(size):
        tens *= 10000
        digits = nearest(size * tens, 1 << bits)
    places = str(tens + digits % tens)[1:].rstrip("0")
    return "-" * (value < 0) + str(digits // tens) + "." * bool(places) + places


def _stored_scale(spread: int) -> int:
    return packed(max(spread, 16384))


def _fixed(name: str, entry: "Any", key: str, bits: int, least: int, most: int) -> int:
    """A number of a constants entry, with `bits` fraction bits."""
    text = entry.get(key) if isinstance(entry, dict) else None
    if isinstance(text, (str, int)):
        negative = str(text).startswith("-")
        value = spelled(str(text)[negative:])
        if value:
            fixed = nearest(value[0] << bits, value[1]) * (1 - 2 * negative)
            if least <= fixed <= most:
                return fixed
    allowed = 'a decimal in quotes, such as "1.5", from %s to %s'
    key = "constants: %s: %s" % (name, key)
    raise config_error(key, text, allowed % (_text(least, bits), _text(most, bits)))


class Baseline:
    """Column i of the table is `names[i]`, with `points[i]` fraction bits and a floor."""

    def __init__(
        self, plan: "Plan", names: "list[str]", points: "list[int]", floors: "list[int]"
    ) -> None:
        self.names, self._plan, self._points = tuple(names), plan, points
        config, kept = plan.config, plan.other_state
        self.constants = plan.state(kept, WORDS * len(names))
        self._limits = plan.state(kept, LIMITS * len(names))
        self._training = plan.state(kept, 2)
        self.weight = plan.state(kept, 3)
        self._averages = plan.state(plan.stream_state, 4 * len(names) + 1)
        self.alarms = plan.state(plan.stream_state, 2 * len(names))

        # Overlapping windows move together, so a row's averages span 32 windows at least, and
        # have wider limits than those of thousands of samples.
        self._memory, self._least = 12, (512, 2)
        if config["scale"] == "features":
            self._memory, self._least = 5, (1024, 3)
            while 3 * plan.hop << self._memory < 2 * max(4096, 32 * plan.window):
                self._memory += 1

        self._updates = 0
        if config["policy"] == "learn":
            seconds, rate = five_digits(config["learn_s"]), updates_a_second(plan)
            self._updates = nearest(seconds[0] * rate[0], seconds[1] * rate[1])
            if not 2 <= self._updates <= _MOST_UPDATES:
                period = rate[1] / rate[0]
                allowed = "%g to %g seconds at this rate" % (2 * period, _MOST_UPDATES * period)
                raise config_error("learn_s", config["learn_s"], allowed)
        self.gains = schedule(plan, self._updates, 0)
        if self._updates and "constants" not in config:
            self.relearn()
        else:
            self._load(config.get("constants"), floors)

    def _load(self, constants: "Any", floors: "list[int]") -> None:
        if constants is None:
            raise config_error("policy", "frozen", "it with the constants that `onnorm fit` writes")
        if not isinstance(constants, dict) or sorted(constants) != sorted(self.names):
            given = sorted(constants) if isinstance(constants, dict) else constants
            raise config_error("constants", given, "those that `onnorm fit` writes for this config")
        self.weight[0] = self._updates
        for index, name in enumerate(self.names):
            entry, point = constants[name], self._points[index]
            mean = _fixed(name, entry, "mean", point, -1 << 59, 1 << 60)
            spread = _fixed(name, entry, "scale", point, 0, 1 << 60)
            scale = max(_stored_scale(spread), floors[index])
            set_constants(self.constants, index, mean, scale)
            level = (spread * spread << 10) // unpacked(scale) ** 2
            shift, ratio = self._least
            limits = [level, shift, level // ratio if level >= 32 else 0, max(level, 512) * ratio]
            if entry.get("alarm") == "off":
                limits = [level, 8192, 0, 32767]
                self._limits[LIMITS * index + FARTHEST] = _NEVER << 16
            elif "alarm" in entry:
                limits = [_fixed(name, entry["alarm"], key, 10, 0, 32767) for key in _ALARM_KEYS]
                limits[0], limits[1] = min(limits[0], 16384), min(limits[1], 8192)
                if "max_deviation" in entry["alarm"]:
                    most = _fixed(name, entry["alarm"], "max_deviation", point, 0, 1 << 62)
                    self._limits[LIMITS * index + FARTHEST] = _stored_scale(most) + 512 >> 10 << 16
            for offset, limit in enumerate(limits):
                self._limits[LIMITS * index + offset] = limit

    def watch(self, scores: "array[int]", deviations: "array[int]", layout: "list[int]") -> None:
        """Add the monitor's step. `layout` is the first of its params."""
        params = layout + [self._memory, max(self._memory - 6, 0)] + list(self._least)
        state = self._averages, self._limits, self._training, self.alarms
        self._plan.step(monitor, params, *state + (scores, deviations, self._plan.status))

    def _train(self, updates: int) -> None:
        clear(self._limits, len(self._limits))
        clear(self._averages, len(self._averages))
        clear(self.alarms, len(self.alarms))
        self._training[0], self._training[1] = updates, 0

    def relearn(self) -> int:
        """Start learning. Returns how many updates it will take."""
        clear(self.constants, len(self.constants))
        clear(self.weight, 3)
        self._train(self._updates)
        status = self._plan.status
        status[ALARM_CHANGES] = status[ALARM_CHANGES] + 1 & 0x3FFFFFFF
        status[LEFT_TO_LEARN] = self._updates
        return self._updates

    def restart(self) -> int:
        """After a reset, unfinished learning starts again. Returns the updates left to learn."""
        left = self.relearn() if self._plan.status[LEFT_TO_LEARN] else 0
        self._plan.status[ALARM_CHANGES] = 0
        return left

    def calibrate(self) -> None:
        self._train(TRAINING)

    def export(self) -> "Config | None":
        """The config's `constants`. They are text, so that every runtime reads the same bits."""
        if self._plan.status[LEFT_TO_LEARN]:
            return None
        entries = {}
        for index, name in enumerate(self.names):
            point, (mean, scale) = self._points[index], constants_of(self.constants, index)
            limits = self._limits[LIMITS * index : LIMITS * index + 4]
            alarm = {key: _text(limit, 10) for key, limit in zip(_ALARM_KEYS, limits)}
            most = self._limits[LIMITS * index + FARTHEST] >> 16 << 10
            if most > scale + (4 << 14) - 1024:  # else a score of 16 lies farther
                alarm["max_deviation"] = _text(unpacked(most), point, _stored_scale)
            entries[name] = {
                "mean": _text(mean, point),
                "scale": _text(unpacked(scale), point, _stored_scale),
                "alarm": "off" if most == _NEVER << 10 else alarm,
            }
        return entries
