"""The recursion under every float scaler.

With forgetting factor a, weight w and d = x - mean:

    W = (1 - a) W + w        k = w / W
    mean += k d
    var = (1 - k) (var + k d**2)        or        mad += k (|x - mean| - mad)

A 32-bit float drops any step below 2**-24 of its value, so a plain mean stalls once k is small.
Each running value therefore carries a `rest`: what rounding left out, which joins the next step
(Kahan's summation).

A state is (W, its rest, columns), and a column is (mean, its rest, var or mad, its rest). States
are never changed, only replaced, so a refused sample leaves no trace.
"""

from math import sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    State = tuple[float, float, list[tuple[float, float, float, float]]]

INFINITY = float("inf")


def start(width: int) -> "State":
    return 0.0, 0.0, [(0.0, 0.0, 0.0, 0.0)] * width


def fraction(name: str, value: float) -> float:
    """Check a forgetting factor."""
    if not 0 <= value < 1:
        raise ValueError("%s is %r; use at least 0 and less than 1" % (name, value))
    return float(value)


def advance(
    state: "State",
    row: "Iterable[float]",
    weight: float,
    forget: float,
    absolute: bool = False,
    scores: "list[float] | None" = None,
) -> "State":
    """The state after one more row. `absolute` tracks the MAD in place of the variance.

    The row, scaled by the new state, is appended to `scores`: one pass costs less than two.
    """
    total, total_rest, columns = state
    lost = forget * total
    if weight:
        kept = total - lost
        k = weight / (kept + weight)
        keep = kept / (kept + weight)  # 1 - k, without the cancellation
    else:
        k, keep = 0.0, 1.0
    updated = []
    for x, (mean, mean_rest, spread, spread_rest) in zip(row, columns):
        d = float(x) - mean - mean_rest
        left = keep * d  # x less the new mean
        mean_step = k * d + mean_rest
        step = k * ((abs(left) if absolute else left * d) - spread) + keep * spread_rest
        new_mean = mean + mean_step
        new = spread + step
        if not new < INFINITY:
            raise ValueError("cannot scale %r; give finite numbers whose squares are finite" % x)
        updated.append((new_mean, mean_step - (new_mean - mean), new, step - (new - spread)))
        if scores is not None:
            scores.append(left / (new if absolute else sqrt(new)) if new else left)
    step = weight - lost + total_rest
    new = total + step
    if not new < INFINITY:
        raise ValueError("the weights add up to infinity; divide them all by one number")
    return new, step - (new - total), updated
