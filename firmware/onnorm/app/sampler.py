"""The sensor, the pipeline and the stored baseline, with no link to a host."""

import sys
from array import array

from .. import unload_since
from ..sensor import PERIOD_MS, open_sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..pipeline import Pipeline


def _pipeline_class() -> "type[Pipeline]":
    """Its imports take a Pico 0.1 s, which it can spend while a chip's rate is timed."""
    from ..engine import plan, stages  # noqa: F401
    from ..pipeline import Pipeline

    return Pipeline


class Sampler:
    """Reads the sensor and feeds the pipeline. Once it is built, `step` allocates nothing.

    `settings` has the keys of /onnorm.json. `fingerprint` is the one that a model was trained
    on: another raises ValueError. `bus`, `clock` and `store` stand in for the board's own.
    """

    def __init__(
        self,
        settings: "dict[str, Any]",
        fingerprint: "str | None" = None,
        bus: "Any" = None,
        clock: "Any" = None,
        store: "Any" = None,
    ) -> None:
        self.settings = settings
        loaded = list(sys.modules)
        from ..config.settings import resolve

        config = settings["config"] = resolve(settings["config"])
        unload_since(loaded)
        block = max(8, min(128, int(config["rate_hz"]) * PERIOD_MS // 500))  # two periods
        self.frames = array("h", bytearray(2 * block * len(config["channels"])))
        self.count = self.made = 0  # frames and rows of the last step
        self.gap_frame = 0  # the first frame of the last gap
        self.keeper: Any = None  # of the baseline, if one is learned
        self.watchdog: Any = None
        self.sensor = open_sensor(settings["board"], config, block, bus, clock, _pipeline_class)
        self.clock = self.sensor.clock
        try:
            if config["policy"] == "learn":
                from .baseline import Keeper

                self.keeper = Keeper(self, config, store)
                config = self.keeper.config
            self.pipeline = _pipeline_class()(config, block, self.sensor.rate_hz, fingerprint)
            if not self.keeper:
                settings["config"] = self.pipeline.config  # one copy is enough
            if settings.get("watchdog_s"):
                from .watchdog import Watchdog

                self.watchdog = Watchdog(settings["watchdog_s"])
        except BaseException:
            self.close()
            raise

    def step(self) -> int:
        """Take what the sensor has; return how many rows that left in `pipeline.rows`.

        If `sensor.lost` is not 0 afterwards, that many frames are missing before these.
        """
        sensor, pipeline = self.sensor, self.pipeline
        if self.watchdog:
            self.watchdog.feed()
        self.count = count = sensor.read(self.frames)
        if sensor.lost:
            self.gap_frame = pipeline.frame
            pipeline.gap(sensor.lost)
        self.made = rows = pipeline.feed(self.frames, count) if count else 0
        if self.keeper:
            self.keeper.step()
        return rows

    def due_ms(self) -> int:
        """How long the caller may sleep before the next step."""
        return self.sensor.due_ms()

    def close(self) -> None:
        """Stop the watchdog and the sensor."""
        if self.watchdog:
            self.watchdog.stop()
        self.sensor.close()
