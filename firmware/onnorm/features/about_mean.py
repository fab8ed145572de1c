"""`mad` and `crossings`: both ask which samples lie above the window's mean."""

from .._viper import micropython, ptr16, ptr32
from . import columns_of
from .sums import moments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _about_mean(
    left: int,
    gap: int,
    now: ptr32,
    setup: ptr32,
    _,
    history: ptr16,
    rows: ptr32,
    moments: ptr32,
):
    """One pass over each window. `crossings` is exact, and `mad` exact until rounded to Q8.

    Deviations sum to zero, so their absolute sum is twice that of the positive ones.
    """
    window = now[6]
    row = 0
    while row < now[2]:
        signal = 0
        while signal < now[4]:
            total = moments[3 * (row * now[4] + signal)]
            floor = total // window
            stop = now[5] * signal + now[3] + row * now[7] + window
            left = window
            excess = above = runs = 0
            while left:  # a run at or below the mean, then one above it
                while left and not floor - history[stop - left] >> 16:
                    left -= 1
                if left:
                    runs += 1
                    above += left
                    gap = 0
                    while left:
                        value = history[stop - left]
                        if not floor - value >> 16:
                            break
                        gap += value
                        left -= 1
                    above -= left
                    excess += gap
            at = row * now[9] + signal * now[10]
            if setup[0]:
                # Twice (excess - above * mean) / window, with mean = floor + part / window.
                part = above * (total - floor * window)
                gap = part // window
                excess -= above * floor + gap
                part = (part - gap * window << 9) // window
                gap = excess // window
                part = (excess - gap * window << 9) - part + (window >> 1)
                rows[at + setup[0]] = (gap << 9) + part // window
            if setup[1]:
                # Each run above has two ends, but for those at the window's own.
                ends = (floor - history[stop - window] >> 16) + (floor - history[stop - 1] >> 16)
                rows[at + setup[1]] = 2 * runs + ends
            signal += 1
        row += 1


def build(plan: "Plan", features: "list[Feature]") -> None:
    setup = columns_of(features, "mad", "crossings")
    plan.step(_about_mean, setup, None, plan.history, plan.rows, plan.shared(moments))
