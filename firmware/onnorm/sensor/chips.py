"""What differs between the chips, and the register values that a config asks for."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Name: (WHO_AM_I, bytes of FIFO, tagged). A chip that is not named is the first with its ID.
CHIPS = (
    ("lsm6dsox", (0x6C, 3584, True)),
    ("lsm6dso", (0x6C, 3584, True)),
    ("lsm6dso32", (0x6C, 3584, True)),
    ("ism330dhcx", (0x6B, 3584, True)),
    ("lsm6ds3trc", (0x6A, 4096, False)),
    ("lsm6ds33", (0x69, 8192, False)),
    ("lsm6ds3", (0x69, 8192, False)),
)
STEPS_HZ = (12.5, 26, 52, 104, 208, 416, 833, 1667, 3333, 6667)  # rate codes 1 to 10
AXES = ("gx", "gy", "gz", "ax", "ay", "az")  # in the chip's order


class SensorError(Exception):
    """The sensor cannot be used. The message is one line: the cause, then the next step."""


class Setup:
    """How `chip` is to run for `config`. Only the sensors that its channels need are turned on."""

    def __init__(self, chip: str, config: "dict[str, Any]") -> None:
        self.chip = chip
        self.identity, fifo_bytes, self.tagged = dict(CHIPS)[chip]
        for name in config["channels"]:
            if name not in AXES:
                raise ValueError("channels: the sensor has no %r; use ax ay az gx gy gz" % name)
        self.axes = [AXES.index(name) for name in config["channels"]]
        self.gyro, self.accel = min(self.axes) < 3, max(self.axes) >= 3
        self.frame_bytes = (self.gyro + self.accel) * (7 if self.tagged else 6)
        self.depth = fifo_bytes // self.frame_bytes

        self.steps = STEPS_HZ[:8] if self.gyro and self.identity == 0x69 else STEPS_HZ
        rate = config["rate_hz"]
        near = [step for step in self.steps if abs(step - rate) * 10 <= rate]
        self.step_hz = near[0] if near else rate
        self.code = self._choose("rate_hz", self.step_hz, self.steps) + 1

        accel = (4, 8, 16, 32) if chip == "lsm6dso32" else (2, 4, 8, 16)
        gyro = (125, 250, 500, 1000, 2000, 4000)[: 6 if chip == "ism330dhcx" else 5]
        self.control = bytearray((0, 0, 0x44))  # CTRL1_XL, CTRL2_G; CTRL3_C with BDU and IF_INC
        if self.accel:
            bits = (0, 8, 12, 4)[self._choose("accel_range_g", config["accel_range_g"], accel)]
            self.control[0] = self.code << 4 | bits
        if self.gyro:
            index = self._choose("gyro_range_dps", config["gyro_range_dps"], gyro)
            self.control[1] = self.code << 4 | (2, 0, 4, 8, 12, 1)[index]

    def _choose(self, key: str, value: float, allowed: "tuple[float, ...]") -> int:
        if value not in allowed:
            raise ValueError(
                "%s: the %s cannot do %g; use one of %s"
                % (key, self.chip.upper(), value, ", ".join(str(item) for item in allowed))
            )
        return allowed.index(value)
