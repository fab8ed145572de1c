"""InvenSense's MPU6050, MPU6500 and MPU9250. The FIFO has bare bytes, accelerometer first."""

from array import array

from ..._viper import const, micropython, ptr8, ptr16, ptr32
from ..chip import MISALIGNED, OVERRUN, Chip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..bus import Bus
    from ..chips import Setup

_SMPLRT_DIV = const(0x19)
_ACCEL_CONFIG_2 = const(0x1D)
_FIFO_EN = const(0x23)
_USER_CTRL = const(0x6A)
_PWR_MGMT_1 = const(0x6B)
_PWR_MGMT_2 = const(0x6C)
_FIFO_COUNT = const(0x72)
_WHO_AM_I = const(0x75)
_STORE_GYRO = const(0x70)
_STORE_ACCEL = const(0x08)
_FIFO_ON = const(0x40)
_FIFO_RESET = const(0x04)
_DEVICE_RESET = const(0x80)
_SLEEP = const(0x40)
_GYRO_CLOCK = const(1)  # steadier than the oscillator that the chip starts on
_ORIGINAL = const(0x68)  # the ID of the one chip without ACCEL_CONFIG_2
_RESET_MS = const(100)
_CLIPPED = const(0x7FF0)

# The slots of `layout`: two for the frame, then two for each channel
_WIDTH = const(0)
_FRAME_BYTES = const(1)
_OFFSET = const(2)
_GAIN = const(3)


@micropython.viper
def _unpack(raw: ptr8, frames: ptr16, layout: ptr32, first: int, count: int):
    """Write `count` frames of `raw` from frame `first` on: sample * gain / 2**14, rounded half up.

    A sample that the chip has clipped becomes full scale, so that it shows as clipped whatever
    the gain. Gains are below 2**15, so products are below 2**30.
    """
    width = layout[_WIDTH]
    for frame in range(count):
        for channel in range(width):
            high = frame * layout[_FRAME_BYTES] + layout[2 * channel + _OFFSET]
            sample = ((raw[high] ^ 0x80) << 8 | raw[high + 1]) - 0x8000
            value = (sample * layout[2 * channel + _GAIN] + (1 << 13)) >> 14
            if sample >= _CLIPPED or value > 32767:
                value = 32767
            elif sample < 0 - _CLIPPED or value < -32768:
                value = -32768
            frames[(first + frame) * width + channel] = value


class MPU6050(Chip):
    DATA = 0x74
    wake_ms = 70
    _has_run = False

    def __init__(self, bus: "Bus", address: int, setup: "Setup", clock: "Any") -> None:
        super().__init__(bus, address, setup, clock)
        self._wanted, self._accel_low_pass, gyro_gain, accel_gain = setup.control
        self.settle_ms = self.wake_ms + 30 + 1000 // setup.bandwidth_hz
        self._control, self._count = bytearray(4), bytearray(2)
        layout = [len(setup.axes), setup.frame_bytes]
        for axis in setup.axes:
            offset = 2 * (axis + 3) % setup.frame_bytes
            layout += [offset, gyro_gain if axis < 3 else accel_gain]
        self._layout = array("i", layout)

    def stop(self) -> None:
        self.put(_PWR_MGMT_1, _SLEEP)

    def configure(self) -> int:
        """The reset is slow, so the first time it is left out unless another program was here."""
        if self._has_run or not (self.configured() or self._control == bytes(4)):
            self.put(_PWR_MGMT_1, _DEVICE_RESET)
            self.clock.sleep_ms(_RESET_MS)
        self._has_run = True
        identity = self.get(_WHO_AM_I)
        self.put(_PWR_MGMT_1, _GYRO_CLOCK)
        self.put(_PWR_MGMT_2, 0)  # no axis stands by
        for place in range(4):
            self.put(_SMPLRT_DIV + place, self._wanted[place])
        if identity != _ORIGINAL:
            self.put(_ACCEL_CONFIG_2, self._accel_low_pass)
        self.put(_FIFO_EN, _STORE_GYRO * self.setup.gyro | _STORE_ACCEL * self.setup.accel)
        return identity

    def configured(self) -> bool:
        self.transfer(_SMPLRT_DIV, self._control)
        return self._control == self._wanted

    def start(self) -> None:
        """Once more if that fell in the middle of a sample."""
        for _ in range(2):
            self.put(_USER_CTRL, 0)  # the FIFO resets only while it is off
            self.put(_USER_CTRL, _FIFO_RESET)
            self.put(_USER_CTRL, _FIFO_ON)
            if self.level() != MISALIGNED:
                return

    def level(self) -> int:
        """An overflow drops bytes, not frames, and so shifts the axes.

        It is told from the count, because some chips have its flag always set.
        """
        count, size = self._count, self.setup.frame_bytes
        for _ in range(2):  # a sample may be on its way in
            self.transfer(_FIFO_COUNT, count)
            stored = count[0] << 8 | count[1]
            if stored >= self.setup.depth * size:
                return OVERRUN
            if not stored % size:
                return stored // size
        return MISALIGNED

    def unpack(self, frames: "array[int]", first: int, count: int) -> int:
        _unpack(self.raw, frames, self._layout, first, count)
        return 1
