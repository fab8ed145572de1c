"""`skew` and `kurtosis`."""

from .._viper import micropython, ptr16, ptr32
from . import columns_of
from .sums import moments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _shape(
    left: int, z: int, now: ptr32, setup: ptr32, _, history: ptr16, rows: ptr32, moments: ptr32
):
    """One pass over each window, on standardised samples in Q9. Results are Q12.

    No sample lies over 64 sigma out, so |z| <= 2**15, and the squares sum to window * 2**18.
    Each square is split at bit 15, which keeps the sums of third and fourth powers below 2**31.
    """
    window = now[6]
    row = 0
    while row < now[2]:
        signal = 0
        while signal < now[4]:
            at = 3 * (row * now[4] + signal)
            mean = moments[at + 1]
            z = moments[at + 2]
            skew = kurtosis = 0
            if z:
                shift = 0  # brings sigma to 2**8 to 2**10 units
                while z >> shift + 10:
                    shift += 1
                inverse = 0x20000000 // (z << 5 >> shift if shift < 5 else z >> shift - 5)
                mean -= 1 << shift >> 1
                stop = now[5] * signal + now[3] + row * now[7] + window
                left = window
                cubes_low = fourths_low = 0
                while left:
                    z = ((history[stop - left] << 14) - mean >> shift) * inverse + 16384 >> 15
                    low = z * z
                    high = low >> 15
                    low &= 32767
                    skew += z * high
                    cubes_low += z * low >> 15
                    kurtosis += high * high
                    fourths_low += (high << 1) * low + (low * low >> 15) >> 9
                    left -= 1
                skew = (skew + cubes_low + window) // window
                z = kurtosis // window
                kurtosis = (z << 6) + ((kurtosis - z * window << 6) + fourths_low) // window
            at = row * now[9] + signal * now[10]
            if setup[0]:
                rows[at + setup[0]] = skew
            if setup[1]:
                rows[at + setup[1]] = kurtosis
            signal += 1
        row += 1


def build(plan: "Plan", features: "list[Feature]") -> None:
    setup = columns_of(features, "skew", "kurtosis")
    plan.step(_shape, setup, None, plan.history, plan.rows, plan.shared(moments))
