"""The sensor, the pipeline and the stored baseline, with no link to a host."""

import sys
from array import array

from .. import unload
from ..sensor import PERIOD_MS, open_sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..pipeline import Pipeline


def unload_all_but(loaded: "list[str]") -> None:
    """Give a board back the RAM of the set-up code that was imported since `list(sys.modules)`."""
    for name in sorted(sys.modules, reverse=True):
        if name.startswith("onnorm.") and name not in loaded:
            unload(sys.modules[name])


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
        unload_all_but(loaded)
        block = max(8, min(128, int(config["rate_hz"]) * PERIOD_MS // 500))  # two periods
        self.frames = array("h", bytearray(2 * block * len(config["channels"])))
        self.count = self.made = 0  # frames and rows of the last step
        self.gap_frame = 0  # the first frame of the last gap
        self.changes = 0  # times that learning has begun or ended
        self.note = ""  # what became of the stored baseline
        self.store: Any = None
        self._learned: Any = None  # kept, since writing it out takes milliseconds a column
        self.watchdog: Any = None
        self.sensor = open_sensor(settings["board"], config, block, bus, clock, _pipeline_class)
        self.clock = self.sensor.clock
        try:
            if config["policy"] == "learn":
                from .baseline import open_store

                self.store = store or open_store()
                config = self._with_baseline(config)
            self.pipeline = _pipeline_class()(config, block, self.sensor.rate_hz, fingerprint)
            if settings.get("watchdog_s"):
                from .watchdog import Watchdog

                self.watchdog = Watchdog(settings["watchdog_s"])
        except BaseException:
            self.close()
            raise
        self.learning = bool(self.store and self.pipeline.status[1])

    def _with_baseline(self, config: "dict[str, Any]") -> "dict[str, Any]":
        from ..config.fingerprint import fingerprint

        stored = self.store.load()
        if stored and stored["fingerprint"] == fingerprint(config):
            return dict(config, constants=stored["constants"])
        if stored:
            self.note = "the stored baseline is from another config, and is not used"
        elif getattr(self.store, "damaged", False):
            self.note = "the stored baseline is damaged, so the board learns again"
        return config

    def config(self) -> "dict[str, Any]":
        """The config that gives this pipeline's rows: with the baseline, once that is learned."""
        config = dict(self.pipeline.config)
        if self.learning:
            config.pop("constants", None)
        elif self._learned:
            config["constants"] = self._learned
        return config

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
        if self.learning and not pipeline.status[1]:
            self.learning, self._learned = False, pipeline.baseline()
            self.note = self.store.save(self._learned, pipeline.fingerprint)
            self.changes += 1
        return rows

    def due_ms(self) -> int:
        """How long the caller may sleep before the next step."""
        return self.sensor.due_ms()

    def relearn(self) -> None:
        """Forget the baseline, in storage too, and learn another."""
        self.pipeline.relearn()
        self.store.clear()
        self.learning, self.note = True, ""
        self.changes += 1

    def rewind(self) -> None:
        """Go back to frame 0 and an empty window. Learning goes on, and alarms stand."""
        pipeline = self.pipeline
        if pipeline.watched:
            pipeline.gap(-pipeline.frame & 0x3FFFFFFF)
        else:
            pipeline.reset()

    def close(self) -> None:
        """Stop the watchdog and the sensor."""
        if self.watchdog:
            self.watchdog.stop()
        self.sensor.close()
