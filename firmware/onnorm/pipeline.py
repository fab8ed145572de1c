"""Frames of 16-bit samples in, rows of features out."""

from . import unload
from ._viper import micropython
from .engine.context import FRAME_MASK, SATURATED
from .fixedpoint.buffers import address, checked, clear, frame_count, i32_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from .config.settings import Config
    from .engine.plan import Plan


class Pipeline:
    """Scales a stream causally and computes features over its windows.

    `config` is a dict of settings or a preset's name, and `block` the most frames that one `feed`
    takes. `true_rate_hz` takes the place of the config's `rate_hz`, except in the fingerprint.
    Given a `fingerprint`, here or in the config, the pipeline refuses to be any other.
    """

    # engine/builder.py sets these.
    config: "Config"
    block: int
    rate_hz: float
    _plan: "Plan"
    _buffers: "tuple[Any, ...]"
    _steps: "list[list[Any]]"
    _intake: "list[Any]"
    _call: "tuple[Any, ...]"  # all that `feed` uses, since each look-up takes a Pico 2 us

    def __init__(
        self,
        config: "Config | str",
        block: int = 32,
        true_rate_hz: "float | None" = None,
        fingerprint: "str | None" = None,
    ) -> None:
        demanded = fingerprint, config.get("fingerprint") if isinstance(config, dict) else None
        from .engine import builder, stages

        try:
            builder.build(self, config, block, true_rate_hz)
        finally:
            unload(builder)
            unload(stages)
        plan, self._clear = self._plan, self._link(clear)
        self._channels = plan.channels
        self._laps = 0  # for transform, which unwraps frame numbers
        self._last: float = 0
        self.rows, self.width, self.status = plan.rows, plan.width, plan.status
        self.uses_rate = plan.uses_rate
        watcher = plan.limits or plan.baseline
        self.watched = watcher.names if watcher else ()
        self.alarms = watcher.alarms if watcher else i32_zeros(0)
        self.reset()
        for wanted in demanded:
            if wanted is not None:
                from .config.fingerprint import demand

                demand(self.config, wanted)

    def _link(self, item: "Any") -> "Any":
        """What a call uses for a kernel or a buffer. Nothing moves a buffer once it is made."""
        return item if callable(item) else address(item)

    @micropython.native
    def feed(self, frames: "array[int]", count: "int | None" = None) -> int:
        """Take all of `frames`, or its first `count`; return how many rows now lie in `rows`.

        Allocates nothing.
        """
        advance, ctx, cursor, history, out, per_frame, per_row, intake, size = self._call
        if frames is not intake[1]:
            frames = checked(frames)
            intake[1] = frames if frames else None
        samples = size(frames)
        if count is not None:
            fits = 0 <= count <= samples // self._channels
            samples = (count | 0) * self._channels if fits else 0  # no float passes `|`
        rows = advance(ctx, cursor, history, out, samples)
        if rows > 0:
            steps = per_row
        elif not rows:
            steps = per_frame
        elif rows == -1:
            return self._refuse(frames, count)
        else:
            rows, steps = -1 - rows, self._steps
        # `kernel(ctx, *arguments)` would allocate on MicroPython.
        for kernel, a, b, c, d, e, f, g, h, i in steps:
            if f is None:
                if d is None:
                    kernel(ctx, a, b) if c is None else kernel(ctx, a, b, c)
                else:
                    kernel(ctx, a, b, c, d) if e is None else kernel(ctx, a, b, c, d, e)
            elif h is None:
                kernel(ctx, a, b, c, d, e, f) if g is None else kernel(ctx, a, b, c, d, e, f, g)
            elif i is None:
                kernel(ctx, a, b, c, d, e, f, g, h)
            else:
                kernel(ctx, a, b, c, d, e, f, g, h, i)
        return rows

    def _refuse(self, frames: "array[int]", count: "int | None") -> int:
        """Raises for a call that `advance` did not take, unless it has no frames."""
        if frame_count(frames, count, self._channels) > self.block:
            raise ValueError("the frames exceed block=%d; feed fewer" % self.block)
        return 0

    def transform(self, frames: "Any") -> "list[list[float]]":
        """Continue the stream with any number of frames, and return their rows as real values."""
        from .engine.readout import transform

        return transform(self, frames)

    @property
    def columns(self) -> "list[str]":
        """The name of each word of a row."""
        names = ["frame", "ready"] + [name for _, _, name in self._plan.columns()]
        return names + [name for stage in self._plan.stages for name, _ in stage.columns]

    def formats(self) -> "list[tuple[int, int, str | None]]":
        """For each column (shift, power, channel): its value is (word / 2**shift) ** power.

        That is in counts of `channel`, raised to `power` too, or has no unit if `channel` is None.
        """
        from .engine.readout import formats

        return formats(self._plan)

    def statistics(self) -> "list[tuple[float, float]]":
        """The scaler's (mean, scale) now, for each signal or column that it scores."""
        from .scaling.statistics import statistics

        return statistics(self._plan)

    @property
    def frame(self) -> int:
        """The number of the next frame, modulo 2**30."""
        return self._plan.cursor.frame()

    @property
    def fingerprint(self) -> str:
        """Eight hex digits that cover all that changes the numbers, but for the true rate."""
        from .config.fingerprint import fingerprint

        return fingerprint(self.config)

    def gap(self, lost: int = 0) -> None:
        """Skip `lost` missing frames. The window fills again, and the scaler carries on."""
        if lost < 0:
            raise ValueError("lost is %r; it must be 0 or more" % lost)
        plan = self._plan
        plan.cursor.restart(plan.cursor.frame(lost & FRAME_MASK))
        for state in plan.window_state:
            self._clear(state, len(state))

    def reset(self) -> None:
        """Start afresh at frame 0. Constants stay, if they were given or are fully learned."""
        plan = self._plan
        self.gap()
        plan.cursor.restart(0)
        self._laps = self._last = self.status[SATURATED] = 0
        for state in plan.stream_state:
            self._clear(state, len(state))
        if plan.baseline:
            plan.cursor.warm_up(plan.baseline.restart())
        elif self.config["scale"] != "none":
            plan.cursor.warm_up(self.config["warmup"])

    @property
    def alarm(self) -> bool:
        """Whether any alarm stands. Allocates nothing."""
        for at in range(0, len(self.alarms), 2):  # noqa: SIM110 (a generator would allocate)
            if self.alarms[at]:
                return True
        return False

    def explain(self) -> str:
        """Why the alarm stands, in one line with units; "" if none does."""
        from .anomaly.explain import explain

        return explain(self)

    def _baseline(self, policy: str) -> "Any":
        if self.config["policy"] != policy:
            raise ValueError("policy is %r; this needs %r" % (self.config["policy"], policy))
        return self._plan.baseline

    def baseline(self) -> "Config | None":
        """The frozen or learned value for the config's `constants`; None while there is none."""
        return self._plan.baseline.export() if self._plan.baseline else None

    def relearn(self) -> None:
        """Drop the learned baseline and learn another. The window fills again."""
        learned = self._baseline("learn")
        self.gap()
        self._plan.cursor.warm_up(learned.relearn())
        if self._plan.limits:
            self._plan.limits.show()

    def teach(self, seconds: "float | None" = None) -> None:
        """Take the next `seconds`, by default a minute, as healthy too. Known states stay."""
        if "anomaly" not in self.config:
            raise ValueError('only a config with "anomaly" can be taught; learn again')
        self._baseline("learn").teach(seconds)

    def calibrate(self) -> None:
        """Take what is fed from now on as healthy: `baseline()` then has alarm limits to suit."""
        self._baseline("frozen").calibrate()

    def save(self) -> bytes:
        """The whole state, versioned and checksummed, for `restore` on any runtime."""
        from .engine.state import save

        return save(self._plan)

    def restore(self, data: bytes) -> None:
        """Carry on from `save`. Damaged state, or that of another config, raises ValueError."""
        from .engine.state import restore

        restore(self._plan, data)
        self._laps = self._last = 0
