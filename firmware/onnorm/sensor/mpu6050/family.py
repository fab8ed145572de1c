"""The family's chips, and the register values that a config asks of each."""

from ..chips import Setup, axes_of, choose, choose_step
from . import MPU6050

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..bus import Bus
    from ..chip import Chip

# The first three IDs are InvenSense's for these names. Modules sold under them carry the others,
# which are driven as the MPU6500 is.
CHIPS = (
    ("mpu6050", 0x68),
    ("mpu6500", 0x70),
    ("mpu9250", 0x71),
    ("mpu6050", 0x72),
    ("mpu6050", 0x98),
    ("mpu6500", 0x74),
    ("mpu6500", 0x75),
    ("mpu6500", 0x78),
    ("mpu9250", 0x73),
)
_ORIGINAL = 0x68
_SLOWEST_DIVISOR = 100  # no filter suits a rate below 10 Hz
_CUTOFFS_HZ = (260, 184, 94, 44, 21, 10, 5)  # by DLPF_CFG; 0 makes the clock 8 kHz, not 1
_WIDEST, _WIDEST_HZ = 7, 420  # the A_DLPF_CFG of the later chips' widest filter at 1 kHz
# A count is range / 32768 here, and 0.0305 mg or 0.035 m°/s times the range in onnorm.
_ACCEL_GAIN, _GYRO_GAIN = 16393, 14286  # Q14


def identify(identity: int, named: "str | None") -> "str | None":
    """Within the family the ID decides: what is printed on a module often is not on it."""
    ours = named is None or named in dict(CHIPS)
    return {known: name for name, known in CHIPS}.get(identity) if ours else None


def set_up(chip: str, identity: int, config: "dict[str, Any]") -> Setup:
    """The filter is the widest that cuts off below half the rate.

    `control` has what SMPLRT_DIV to ACCEL_CONFIG then read, the value of ACCEL_CONFIG_2, and the
    gains of the gyro and the accelerometer.
    """
    axes = axes_of(config)
    gyro, accel = min(axes) < 3, max(axes) >= 3
    steps = tuple(1000 / divisor for divisor in range(_SLOWEST_DIVISOR, 0, -1))
    divisor = _SLOWEST_DIVISOR - choose_step(chip, config["rate_hz"], steps)
    step_hz = 1000 / divisor
    low_pass = next(code for code, hz in enumerate(_CUTOFFS_HZ) if 2 * hz * divisor <= 1000)
    accel_low_pass, bandwidth_hz = low_pass, _CUTOFFS_HZ[low_pass]
    if low_pass == 0 and identity == _ORIGINAL:
        divisor *= 8
    elif low_pass == 0:  # at 8 kHz, the later chips ignore the divisor
        low_pass, accel_low_pass, bandwidth_hz = 1, _WIDEST, _WIDEST_HZ

    accel_range = gyro_range = 0
    gyro_gain = _GYRO_GAIN
    if accel:
        accel_range = choose(chip, "accel_range_g", config["accel_range_g"], (2, 4, 8, 16))
    if gyro:
        in_dps = (125, 250, 500, 1000, 2000)
        gyro_range = choose(chip, "gyro_range_dps", config["gyro_range_dps"], in_dps) - 1
        if gyro_range < 0:  # the chip starts at 250
            gyro_range, gyro_gain = 0, 2 * _GYRO_GAIN
    registers = bytes((divisor - 1, low_pass, gyro_range << 3, accel_range << 3))
    frame_bytes = 6 * (gyro + accel)
    return Setup(
        chip=chip,
        identity=identity,
        axes=axes,
        gyro=gyro,
        accel=accel,
        oversampling=1,
        frame_bytes=frame_bytes,
        depth=(1024 if identity == _ORIGINAL else 512) // frame_bytes - 1,
        steps=steps,
        step_hz=step_hz,
        bandwidth_hz=bandwidth_hz,
        control=(registers, accel_low_pass, gyro_gain, _ACCEL_GAIN),
    )


def open_chip(bus: "Bus", address: int, setup: Setup, clock: "Any") -> "Chip":
    return MPU6050(bus, address, setup, clock)
