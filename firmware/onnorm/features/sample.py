"""The newest value of each window."""

from .._viper import micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _newest(start: int, row: int, now: ptr32, setup: ptr32, _, history: ptr16, rows: ptr32, __):
    """Exact."""
    hop = now[7]
    width = now[9]
    end = now[2] * width
    newest = now[3] + now[6] - 1
    column = setup[0]
    signed = now[11] | 1 << now[4]  # the top bit marks the end
    while signed - 1:
        zero = (signed & 1) << 15
        start = row = 0
        while row - end:
            rows[row + column] = history[start + newest] - zero
            start += hop
            row += width
        newest += now[5]
        column += now[10]
        signed >>= 1


def build(plan: "Plan", features: "list[Feature]") -> None:
    plan.step(_newest, (features[0].column,), None, plan.history, plan.rows)
