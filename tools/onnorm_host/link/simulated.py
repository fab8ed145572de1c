"""The board's own application, run in this process on the simulated sensor."""

import math
import time
from typing import Any

from onnorm.app.application import Application
from onnorm.app.baseline import Memory, Store

from .. import config as configs
from ..deploy.budget import chip_setup
from ..recording.options import FileOptions
from ..recording.playback import playback
from ..recording.reader import Recording
from ..sim import Bus, Chip, Clock


class Cable:
    """The application's port: what it sent, and what it has yet to receive."""

    grain = 1

    def __init__(self) -> None:
        self.up = bytearray()
        self.down = bytearray()

    def send(self, buffer: bytearray, start: int, end: int) -> int:
        self.up += buffer[start:end]
        return end

    def receive(self) -> int:
        return self.down.pop(0) if self.down else -1


class SimulatedBoard:
    """A transport for `Board`. Time is virtual; `paced` holds it back to the wall clock's."""

    name = "the simulated board"
    timeout = 10.0

    def __init__(
        self,
        config: dict[str, Any],
        source: Any = None,
        paced: bool = False,
        trim: int = 0,
        model: str = "lsm6dsox",
        bus: Any = Bus,
        **settings: Any,
    ) -> None:
        self.settings = {"format": 1, "board": {"name": "simulated"}, "config": config, **settings}
        self.clock = Clock()
        self.chip = Chip(self.clock, source, model, trim=trim)
        self.bus = bus(self.chip)
        self.store = Store(Memory(bytearray(1 << 20)))
        self.cable = Cable()
        self.paced = paced
        self._epoch: float | None = None
        self.power_on()

    def power_on(self) -> None:
        parts = {"bus": self.bus, "clock": self.clock, "store": self.store}
        self.app = Application(self.settings, self.cable, **parts)

    def now(self) -> float:
        return self.clock.ns / 1e9

    def read(self) -> bytes:
        self.app.step()
        self.app.sleep()
        if self.paced:
            self._epoch = self._epoch or time.monotonic() - self.now()
            time.sleep(min(0.1, max(0, self._epoch + self.now() - time.monotonic())))
        data = bytes(self.cable.up)
        self.cable.up.clear()
        return data

    def write(self, data: bytes) -> None:
        self.cable.down += data

    def close(self) -> None:
        self.app.close()


def simulate(path: str, config: Any, options: FileOptions, paced: bool) -> SimulatedBoard:
    """A board with this config, whose sensor plays the file or, without one, generated motion."""
    if not path:
        return SimulatedBoard(_for_the_sensor(configs.load(config).settings), None, paced)
    recording = Recording(path, config, options)
    settings, source = _for_the_sensor(recording.settings), playback(recording)
    # Trim the chip's oscillator to the file's rate, so that its frequencies read true.
    step = 6667 / 2 ** round(math.log2(6667 / settings["rate_hz"]))
    trim = round(((recording.rate_hz or step) / step - 1) / 0.0015)
    return SimulatedBoard(settings, source, paced, min(max(trim, -128), 127))


def _for_the_sensor(settings: configs.Settings) -> configs.Settings:
    configs.build(settings)
    chip_setup("lsm6dsox", settings)
    return settings
