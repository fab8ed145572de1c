"""Runs cases on a runtime."""

from base64 import b64encode
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from onnorm.config.settings import resolve

from ..deploy.package import plain
from ..deploy.repl import BoardError
from .cases import Case
from .runtimes import Runtime

_PIECE = 3072  # bytes of frames in one line of code
_IMPORTS = "import gc\nfrom array import array\nfrom binascii import a2b_base64\n"
_START = """
frames = array("h", bytes(384))
gc.collect()
used = getattr(gc, "mem_alloc", int)
before = used()
from onnorm import Pipeline
pipeline = Pipeline({})
pipeline.feed(frames)
gc.collect()
print(used() - before)
del pipeline
"""


def script(name: str) -> str:
    """One of the modules in onboard/, ready to send."""
    return plain((Path(__file__).parent / "onboard" / f"{name}.py").read_text(encoding="utf-8"))


class Meter:
    """Each method gives microseconds a frame, or None for what does not fit in memory.

    Nothing is timed twice.
    """

    def __init__(
        self, runtime: Runtime, signals: dict[str, NDArray[np.int16]], peer: bool = False
    ) -> None:
        """For a `peer`, onnorm is not loaded: a fuller heap would slow its collections."""
        self._runtime, self._signals = runtime, signals
        self._scripts: set[str] = set()
        self._playing: tuple[str, int] | None = None
        self._known: dict[tuple[str, str], float | None] = {}
        self.ram = int(
            runtime.run(_IMPORTS + ("print(0)" if peer else _START))
        )  # 0 where the runtime does not tell

    def has_ulab(self) -> bool:
        probe = "try:\n import ulab\n print(1)\nexcept ImportError:\n pass"
        return bool(self._runtime.run(probe))

    def ours(self, case: Case) -> float | None:
        config = resolve(case.config)
        feed = f"Pipeline({config!r}, {case.block}).feed"
        stride = max(case.block, config["hop"], 16 if config["window"] > 1 else 128)
        if "trigger" in config:  # the generated motion has a movement in every 288 frames
            stride = 1152
        if not case.settled:
            return self._time(feed, case, 0, 256, 256)
        skip = 1024 if config["scale"] == "samples" else max(config["window"], case.block)
        return self._time(feed, case, skip, stride, 1024)

    def ulab(self, case: Case) -> float | None:
        self._load("ulab_peer")
        feed = f"on_frames({case.ulab}, {case.channels})"
        skip = 256 if resolve(case.config)["scale"] == "samples" else case.block
        return self._time(feed, case, skip, max(case.block, 8), 1024)

    def plain(self, case: Case) -> float | None:
        self._load("plain_peer")
        return self._time(case.plain, case, 0, 128, 128)

    def _load(self, name: str) -> None:
        if name not in self._scripts:
            self._runtime.run(script(name))
            self._scripts.add(name)

    def _play(self, signal: str, channels: int) -> None:
        if self._playing != (signal, channels):
            data = self._signals[signal][:, :channels].astype("<i2").tobytes()
            self._runtime.run("data = array('h')")
            for start in range(0, len(data), _PIECE):
                piece = b64encode(data[start : start + _PIECE])
                self._runtime.run(f"data.extend(array('h', a2b_base64({piece!r})))")
            self._playing = signal, channels

    def _time(self, feed: str, case: Case, skip: int, stride: int, most: int) -> float | None:
        passes = self._runtime.passes if case.settled else 1
        shape = case.channels, case.block, case.buffers
        call = f"timed({feed}, data, *{(*shape, skip, stride, most, passes)})"
        key = call, case.signal
        if key not in self._known:
            self._load("timer")
            self._play(case.signal, case.channels)
            try:
                self._known[key] = float(self._runtime.run(f"gc.collect()\nprint({call})"))
            except BoardError as error:
                if error.kind != "MemoryError":
                    raise
                self._known[key] = None
        return self._known[key]
