"""The recursion under every float scaler.

With forgetting factor a, weight w and d = x - mean:

    W = (1 - a) W + w        k = w / W
    mean += k d
    var = (1 - k) (var + k d**2)        or        mad += k (|x - mean| - mad)

A 32-bit float drops any step below 2**-24 of its value, so a plain mean stalls once k is small.
Each running value therefore carries a `rest`: what rounding left out, which joins the next step
(Kahan's summation).

Under forgetting, the spread of a column that sticks falls toward 0 without reaching it, and the
next step would score without bound. Once all other values have faded to a millionth of the weight,
the column is therefore taken for constant.

A state is (W, its rest, columns). A column is (mean, its rest, var or mad, its rest, the latest
value, the share of the weight from before it was repeated). States are never changed, only
replaced, so a refused sample leaves no trace.
"""

from math import sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Rows = list[list[float]]
    State = tuple[float, float, list[tuple[float, float, float, float, float, float]]]

INFINITY = float("inf")
NOT_ROWS = "X must be rows of numbers (%s); pass a single row as [row]"
NOT_FINITE = "cannot scale %r; give finite numbers whose squares are finite"


def start(width: int) -> "State":
    return 0.0, 0.0, [(0.0, 0.0, 0.0, 0.0, 0.0, 1.0)] * width


def fraction(name: str, value: float) -> float:
    """Check a forgetting factor."""
    if not 0 <= value < 1:
        raise ValueError("%s is %r; use at least 0 and less than 1" % (name, value))
    return float(value)


def as_list(row: "Any", width: int) -> "list[Any]":
    """A row's values. Callers skip this for a list of the right width: it costs a call."""
    if isinstance(row, (dict, set, str)):
        raise ValueError("a row is a %s; give its numbers as a list" % type(row).__name__)
    if len(row) != width:
        raise ValueError("a row has %d values; give %d, like the first" % (len(row), width))
    return list(row)


def advance(
    state: "State",
    rows: "Iterable[Any]",
    forget: float,
    absolute: bool = False,
    out: "Rows | None" = None,
    weights: "Iterator[float] | None" = None,
    faded: float = 1e-6,
) -> "State":
    """The state after more rows. `absolute` tracks the MAD in place of the variance.

    Each row, scaled by the state that it leaves, is appended to `out`: one pass costs less than
    two. A single narrow row is the usual case, so the loops make no call that they can avoid.
    """
    total, total_rest, columns = state
    try:
        for row in rows:
            if type(row) is not list or len(row) != len(columns):
                row = as_list(row, len(columns))
            weight = 1.0 if weights is None else next(weights)
            lost = forget * total
            step = weight - lost + total_rest
            new = total + step
            if not new < INFINITY:
                raise ValueError("the weights add up to infinity; divide them all by one number")
            if weight:
                k = weight / new
                keep = (total - lost + total_rest) / new  # 1 - k, without the cancellation
            else:
                k, keep = 0.0, 1.0
            total, total_rest = new, step - (new - total)

            updated, scores, i = [], [], 0
            for mean, rest, spread, spread_rest, latest, others in columns:
                x = float(row[i])
                others = others * keep if x == latest and forget else 1.0
                if others < faded:
                    mean, rest, spread, spread_rest = x, 0.0, 0.0, 0.0
                d = x - mean - rest
                left = keep * d  # x less the new mean
                rest += k * d
                step = k * ((abs(left) if absolute else left * d) - spread) + keep * spread_rest
                new_mean = mean + rest
                new = spread + step
                if not new < INFINITY:
                    raise ValueError(NOT_FINITE % row[i])
                rest -= new_mean - mean
                updated.append((new_mean, rest, new, step - (new - spread), x, others))
                if out is not None:
                    scores.append(left / (new if absolute else sqrt(new)) if new else left)
                i += 1  # noqa: SIM113 (enumerate would cost more than a narrow row)
            columns = updated
            if out is not None:
                out.append(scores)
    except TypeError as error:
        raise ValueError(NOT_ROWS % error)
    return total, total_rest, columns
