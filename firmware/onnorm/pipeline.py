"""Frames of 16-bit samples in, rows of features out."""

from . import borrow, load
from ._viper import const, micropython
from .engine.plan import Plan
from .engine.window import advance, blank, next_frame
from .fixedpoint.buffers import checked, clear, frame_count, i32_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from .config.settings import Config

_FRAME_MASK = const(0x3FFFFFFF)


class Pipeline:
    """Scales a stream causally and computes features over its windows.

    `config` is a dict of settings or a preset's name, and `block` the most frames that one `feed`
    takes. `true_rate_hz` takes the place of the config's `rate_hz`, except in the fingerprint.
    Given a `fingerprint`, here or in the config, the pipeline refuses to be any other.
    """

    def __init__(
        self,
        config: "Config | str",
        block: int = 32,
        true_rate_hz: "float | None" = None,
        fingerprint: "str | None" = None,
    ) -> None:
        demanded = fingerprint, config.get("fingerprint") if isinstance(config, dict) else None
        settings = borrow("config.settings", "arguments", config, block, true_rate_hz)
        self.config, self.block, self.rate_hz = settings
        config = self.config
        plan = self._plan = Plan(config, self.block, self.rate_hz)
        self._now, self._steps = plan.build()
        self._clock, self._history = i32_zeros(5), plan.history
        self._channels = len(config["channels"])
        self._checked: Any = None  # the last buffer that held int16
        self._laps = 0  # for transform, which unwraps frame numbers
        self._last: float = 0
        self._per_sample = config["scale"] == "samples"
        self.rows, self.width, self.status = plan.rows, plan.width, plan.status
        self.watched = plan.baseline.names if plan.baseline else ()
        self.alarms = plan.baseline.alarms if plan.baseline else i32_zeros(0)
        self.reset()
        for wanted in demanded:
            if wanted is not None:
                load("config.fingerprint", "demand")(config, wanted)

    @micropython.native
    def feed(self, frames: "array[int]", count: "int | None" = None) -> int:
        """Take all of `frames`, or its first `count`; return how many rows now lie in `rows`.

        Allocates nothing.
        """
        if frames is not self._checked:
            frames = checked(frames)
            self._checked = frames if frames else None
        now, clock, size = self._now, self._clock, len(frames)
        samples = size if count is None else count * self._channels if 0 <= count <= size else 0
        rows = advance(samples, size, now, clock, self._history, self.rows)
        if rows < 0:
            if frame_count(frames, count, self._channels) > self.block:
                raise ValueError("the frames exceed block=%d; feed fewer" % self.block)
            return 0
        for step, setup, state, source, target, extra in self._steps[now[18]]:
            step(0, 0, now, setup, state, frames if source is None else source, target, extra)
        if clock[4] and rows:
            blank(0, 0, now, clock, self.rows, now[7] if self._per_sample else 1)
        return rows

    def transform(self, frames: "Any") -> "list[list[float]]":
        """Continue the stream with any number of frames, and return their rows as real values."""
        return load("engine.readout", "transform")(self, frames)

    @property
    def columns(self) -> "list[str]":
        """The name of each word of a row."""
        return ["frame", "ready"] + [name for _, _, name in self._plan.columns()]

    def formats(self) -> "list[tuple[int, int, str | None]]":
        """For each column (shift, power, channel): its value is (word / 2**shift) ** power.

        That is in counts of `channel`, raised to `power` too, or has no unit if `channel` is None.
        """
        return load("engine.readout", "formats")(self._plan)

    @property
    def frame(self) -> int:
        """The number of the next frame, modulo 2**30."""
        return next_frame(self._clock, 0)

    @property
    def fingerprint(self) -> str:
        """Eight hex digits that cover all that changes the numbers, but for the true rate."""
        return load("config.fingerprint", "fingerprint")(self.config)

    def gap(self, lost: int = 0) -> None:
        """Skip `lost` missing frames. The window fills again, and the scaler carries on."""
        if lost < 0:
            raise ValueError("lost is %r; it must be 0 or more" % lost)
        clock = self._clock
        clock[2] = next_frame(clock, lost & _FRAME_MASK)
        if self._per_sample:
            clock[4] = max(clock[4] - clock[1], 0)
        clock[0] = clock[1] = clock[3] = self._now[18] = 0
        for state in self._plan.window_state:
            clear(state, len(state))

    def reset(self) -> None:
        """Start afresh at frame 0. Constants stay, if they were given or are fully learned."""
        self.gap()
        self._clock[2] = self._laps = self._last = self.status[2] = 0
        plan = self._plan
        for state in plan.stream_state:
            clear(state, len(state))
        if plan.baseline:
            self._clock[4] = plan.baseline.restart()
        elif self.config["scale"] != "none":
            self._clock[4] = self.config["warmup"]

    def _baseline(self, *policies: str) -> "Any":
        if self.config["policy"] not in policies:
            raise ValueError("policy is %r; this needs %r" % (self.config["policy"], policies[0]))
        return self._plan.baseline

    def baseline(self) -> "Config | None":
        """The frozen or learned value for the config's `constants`; None while there is none."""
        return self._plan.baseline and self._plan.baseline.export()

    def relearn(self) -> None:
        """Drop the learned baseline and learn another. The window fills again."""
        learned = self._baseline("learn")
        self.gap()
        self._clock[4] = learned.relearn()

    def calibrate(self) -> None:
        """Take what is fed from now on as healthy: `baseline()` then has alarm limits to suit."""
        self._baseline("frozen").calibrate()

    def save(self) -> bytes:
        """The whole state, versioned and checksummed, for `restore` on any runtime."""
        return load("engine.state", "save")(self._plan, self._now, self._clock)

    def restore(self, data: bytes) -> None:
        """Carry on from `save`. Damaged state, or that of another config, raises ValueError."""
        load("engine.state", "restore")(self._plan, self._clock, data)
        self._laps = self._last = self._now[18] = 0
