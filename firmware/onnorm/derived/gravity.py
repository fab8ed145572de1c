"""The parts of a vector along and across gravity, which stay the same however a sensor is worn.

Gravity is the accelerometer's low-pass. Its direction is a unit vector in Q14, or 0 in free fall.
"""

from array import array

from .. import config_error
from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import frame_count
from ..fixedpoint.arithmetic import absolute, bit_length, int16, shifted
from ..fixedpoint.sqrt import hypot, root
from . import Formula, saturated
from .filters import add_filter, butterworth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan

_X = const(0)
_Y = const(1)
_Z = const(2)
_AXES = const(3)
_CUTOFF_HZ = (3, 10)


@micropython.viper
def _gather(ctx: ptr32, places: ptr32, wide: ptr16, gravity: ptr16, width: int):
    for axis in range(_AXES):
        for frame in range(int(frame_count(ctx))):
            gravity[frame * _AXES + axis] = wide[frame * width + places[axis]]


@micropython.viper
def _normalize(ctx: ptr32, gravity: ptr16, up: ptr16):
    """Each vector over its length. It is first scaled to 14 bits."""
    for at in range(0, _AXES * int(frame_count(ctx)), _AXES):
        x = int(int16(gravity[at + _X]))
        y = int(int16(gravity[at + _Y]))
        z = int(int16(gravity[at + _Z]))
        size = int(bit_length(int(absolute(x)) | int(absolute(y)) | int(absolute(z))))
        x = int(shifted(x, 14 - size))
        y = int(shifted(y, 14 - size))
        z = int(shifted(z, 14 - size))
        inverse = (1 << 29) // int(root(x * x + y * y + z * z, 0)) if size else 0
        up[at + _X] = x * inverse + 16384 >> 15
        up[at + _Y] = y * inverse + 16384 >> 15
        up[at + _Z] = z * inverse + 16384 >> 15


@micropython.viper
def _part(
    ctx: ptr32,
    places: ptr32,
    up: ptr16,
    wide: ptr16,
    status: ptr32,
    width: int,
    target: int,
    across: int,
):
    """v . up, or else the length of v - (v . up) * up. Right to 1 count + 0.05% of v's length."""
    for frame in range(int(frame_count(ctx))):
        first, at = frame * width, frame * _AXES
        x, up_x = int(int16(wide[first + places[_X]])), int(int16(up[at + _X]))
        y, up_y = int(int16(wide[first + places[_Y]])), int(int16(up[at + _Y]))
        z, up_z = int(int16(wide[first + places[_Z]])), int(int16(up[at + _Z]))
        part = x * up_x + y * up_y + z * up_z + 8192 >> 14
        if across:  # in Q4
            rest = int(hypot((x << 14) - part * up_x >> 10, (y << 14) - part * up_y >> 10))
            part = (int(hypot(rest, (z << 14) - part * up_z >> 10)) + 8 >> 4) - 32768
        wide[first + target] = int(saturated(status, part))


class Vertical(Formula):
    """The last three signals are the accelerometer's. Up is positive, and 1 g is at rest."""

    usage, signals, frequencies = "[gx, gy, gz,] ax, ay, az[, 0.3Hz]", range(3, 7, 3), range(2)

    def _up(self, plan: "Plan", wide: "array[int]") -> "array[int]":
        """Gravity's direction in each frame of a block, which formulas share."""
        accelerometer, hz = self.inputs[-3:], (self.hertz + [_CUTOFF_HZ])[0]
        key = tuple(accelerometer), hz
        if key not in plan.shared:
            gravity = array("h", bytes(2 * _AXES * plan.block))
            plan.shared[key] = gravity[:]
            plan.step(_gather, accelerometer, wide, gravity, len(plan.names))
            params = butterworth(plan, self.text, hz)
            for axis in range(_AXES):
                add_filter(plan, params, gravity, axis, axis)
            plan.step(_normalize, gravity, plan.shared[key])
        return plan.shared[key]

    def build(self, plan: "Plan", wide: "array[int]") -> None:
        if any(plan.names[place] in plan.unsigned for place in self.inputs):
            raise config_error("derived", self.text, "a vector's axes, not a length")
        up, across = self._up(plan, wide), int(self.never_negative(plan))
        plan.step(
            _part, self.inputs[:3], up, wide, plan.status, len(plan.names), self.output, across
        )


class Horizontal(Vertical):
    def never_negative(self, plan: "Plan") -> bool:
        return True
