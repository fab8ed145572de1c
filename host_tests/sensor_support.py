"""A driver on a simulated sensor whose samples carry their own index."""

from array import array

from onnorm.sensor import CAUSES, open_sensor
from onnorm_host.sim import Bus, Chip, Clock

AXES = ["ax", "ay", "az", "gx", "gy", "gz"]
CONFIG = {"channels": AXES, "rate_hz": 104, "accel_range_g": 16, "gyro_range_dps": 2000}
INDICES = 14000  # in steps of 4 counts, which survive any chip's own scale


def count_at(index, axis):
    return 4 * ((index + 2473 * axis) % INDICES) - 28000


def numbered(index, out, chip):
    out[:] = [count_at(index, axis) for axis in range(6)]


class Rig:
    """Reads a sensor, and checks that every frame is whole and that every jump was reported."""

    def __init__(
        self, model="lsm6dsox", board=None, wrap=lambda bus: bus, chip=(), bus=Bus, **config
    ):
        self.clock = Clock(start_ms=(1 << 30) - 1500)
        self.chip = Chip(self.clock, **{"source": numbered, "model": model, **dict(chip)})
        self.bus = bus(self.chip)
        config = {**CONFIG, **config}
        self.axes = [AXES.index(name) for name in config["channels"] if name in AXES]
        board = {"chip": model} if board is None else board
        self.sensor = open_sensor(board, config, bus=wrap(self.bus), clock=self.clock)
        self.clock.sleep_ms(self.sensor._wait_ms)  # until it has settled
        self.mean_of = round(10**12 / self.chip.period_ps / self.sensor.rate_hz)
        self.error = 1 if model.startswith("mpu") else 0 if self.mean_of == 1 else 2
        self.buffer = array("h", bytes(64 * len(self.axes)))
        self.next, self.frames, self.gaps = None, 0, []

    def run(self, ms, pause=None):
        end, sensor = self.clock.ns + ms * 10**6, self.sensor
        while self.clock.ns < end:
            count = sensor.read(self.buffer)
            assert count or not sensor.lost
            if count:
                self._check(count)
            self.clock.sleep_ms(pause if pause and not sensor.backlog else sensor.due_ms())
        return self

    def _check(self, count):
        first = (self.buffer[0] + 1 - count_at(0, self.axes[0])) // 4 % INDICES
        indices = range(first, first + count * self.mean_of, self.mean_of)
        expected = [count_at(index, axis) for index in indices for axis in self.axes]
        assert max(abs(a - b) for a, b in zip(self.buffer, expected, strict=False)) <= self.error
        missing = 0 if self.next is None else (first - self.next) % INDICES
        assert bool(missing) == bool(self.sensor.lost)
        if missing:
            self.gaps.append((CAUSES[self.sensor.cause], missing, self.sensor.lost))
        self.next, self.frames = indices.stop, self.frames + count
