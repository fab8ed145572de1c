"""The family's chips, and the register values that a config asks of each."""

from ..chips import Setup, axes_of, choose, choose_step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..bus import Bus
    from ..chip import Chip

CHIPS = (
    ("lsm6dsox", 0x6C),
    ("lsm6dso", 0x6C),
    ("lsm6dso32", 0x6C),
    ("ism330dhcx", 0x6B),
    ("lsm6ds3trc", 0x6A),
    ("lsm6ds33", 0x69),
    ("lsm6ds3", 0x69),
)
_STEPS_HZ = (12.5, 26, 52, 104, 208, 416, 833, 1667, 3333, 6667)  # rate codes 1 to 10
_TAGGED = (0x6B, 0x6C)
_TR_C, _DS3 = 0x6A, 0x69
_FIFO_BYTES = {0x6C: 3584, 0x6B: 3584, _TR_C: 4096, _DS3: 8192}
_BDU_AND_IF_INC = 0x44
# The LSM6DS3's anti-alias filter cuts off at half the rate only from 104 to 833 Hz and at 6667.
# Below, it stays at 50 Hz, and at 3333 Hz it is that of 6667. There the chip runs so many times
# faster, and a frame is the mean of its samples.
_DS3_OVERSAMPLING = {12.5: 8, 26: 4, 52: 2, 3333: 2}


def identify(identity: int, named: "str | None") -> "str | None":
    """Chips share IDs. One that is not named is the first with its ID."""
    fitting = [name for name, known in CHIPS if known == identity and named in (name, None)]
    return fitting[0] if fitting else None


def set_up(chip: str, identity: int, config: "dict[str, Any]") -> Setup:
    """Only the sensors that the channels need are turned on.

    `control` is what WHO_AM_I, CTRL1_XL, CTRL2_G and CTRL3_C then read.
    """
    axes = axes_of(config)
    gyro, accel = min(axes) < 3, max(axes) >= 3
    steps = _STEPS_HZ[:8] if gyro and identity == _DS3 else _STEPS_HZ
    step_hz = steps[choose_step(chip, config["rate_hz"], steps)]
    oversampling = _DS3_OVERSAMPLING.get(step_hz, 1) if identity == _DS3 else 1
    rate_bits = 1 + choose_step(chip, step_hz * oversampling, steps) << 4

    accel_bits = gyro_bits = 0
    if accel:
        in_g = (4, 8, 16, 32) if chip == "lsm6dso32" else (2, 4, 8, 16)
        place = choose(chip, "accel_range_g", config["accel_range_g"], in_g)
        accel_bits = rate_bits | (0, 8, 12, 4)[place]
    if gyro:
        in_dps = (125, 250, 500, 1000, 2000, 4000)[: 6 if chip == "ism330dhcx" else 5]
        place = choose(chip, "gyro_range_dps", config["gyro_range_dps"], in_dps)
        gyro_bits = rate_bits | (2, 0, 4, 8, 12, 1)[place]
    frame_bytes = oversampling * (gyro + accel) * (7 if identity in _TAGGED else 6)
    return Setup(
        chip=chip,
        identity=identity,
        axes=axes,
        gyro=gyro,
        accel=accel,
        oversampling=oversampling,
        frame_bytes=frame_bytes,
        depth=_FIFO_BYTES[identity] // frame_bytes,
        steps=steps,
        step_hz=step_hz,
        bandwidth_hz=_bandwidth_hz(identity, step_hz),
        control=bytes((identity, accel_bits, gyro_bits, _BDU_AND_IF_INC)),
    )


def _bandwidth_hz(identity: int, step_hz: float) -> float:
    """Half the rate, unless the analog filter of an older chip is narrower."""
    if identity == _DS3 and step_hz == 1667:
        return 400
    return min(step_hz / 2, 1500) if identity == _TR_C else step_hz / 2


def open_chip(bus: "Bus", address: int, setup: Setup, clock: "Any") -> "Chip":
    if setup.identity in _TAGGED:
        from .tagged import Tagged

        return Tagged(bus, address, setup, clock)
    from .pattern import Pattern

    return Pattern(bus, address, setup, clock)
