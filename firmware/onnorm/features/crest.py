"""`crest`, from the shared extrema and moments."""

from .._viper import micropython, ptr32
from .extrema import peaks
from .sums import moments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _crest(
    far: int, std: int, now: ptr32, setup: ptr32, _, peaks: ptr32, rows: ptr32, moments: ptr32
):
    """The farthest sample's distance over the std, in Q12; right to 1 part in 500."""
    index = 0
    row = 0
    while row < now[2]:
        signal = 0
        while signal < now[4]:
            std = moments[3 * index + 1]
            far = (peaks[2 * index + 1] << 14) - std
            std -= peaks[2 * index] << 14
            if std > far:
                far = std
            std = moments[3 * index + 2]
            while far >> 18:
                far >>= 1
                std >>= 1
            rows[row * now[9] + signal * now[10] + setup[0]] = (far << 12) // std if std else 0
            index += 1
            signal += 1
        row += 1


def build(plan: "Plan", features: "list[Feature]") -> None:
    setup = (features[0].column,)
    plan.step(_crest, setup, None, plan.shared(peaks), plan.rows, plan.shared(moments))
