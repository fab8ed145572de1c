"""`p0` to `p100` and `iqr`: exact order statistics, interpolated as NumPy does by default.

With a long hop each window is partitioned afresh, only as far as the wanted ranks need. With a
short one, a sorted copy of the window is kept up to date.
"""

from .._viper import micropython, ptr16, ptr32
from ..fixedpoint.buffers import u16_zeros
from ..fixedpoint.rational import nearest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan
    from . import Feature


@micropython.viper
def _partition(up: int, down: int, work: ptr16, first: int, last: int, wanted: ptr16, stack: ptr16):
    """Quicksort work[first:last + 1], leaving alone the parts that hold no wanted rank.

    `wanted[i]` counts the wanted ranks below i. Pivots are drawn at pseudo-random places, so no
    signal's shape makes this quadratic. The smaller part goes first, so 13 parts wait at most.
    """
    base = first
    waiting = 0
    luck = 1
    while True:
        if first < last and wanted[last - base + 1] - wanted[first - base]:
            luck = luck * 25173 + 13849 & 65535
            pivot = work[first + ((last - first) * luck >> 16)]
            up = first - 1  # each trails its place by one
            down = last + 1
            while True:
                while work[up + 1] - pivot >> 16:
                    up += 1
                while pivot - work[down - 1] >> 16:
                    down -= 1
                if down - up - 3 >> 16:
                    break
                work[up + 1], work[down - 1] = work[down - 1], work[up + 1]
                up += 1
                down -= 1
            down -= 1  # the lower part's last
            if down - first < last - down:
                stack[waiting] = down + 1 - base
                stack[waiting + 1] = last - base
                last = down
            else:
                stack[waiting] = first - base
                stack[waiting + 1] = down - base
                first = down + 1
            waiting += 2
        elif waiting:
            waiting -= 2
            first = stack[waiting] + base
            last = stack[waiting + 1] + base
        else:
            break


@micropython.viper
def _quantiles(
    left: int, value: int, now: ptr32, setup: ptr32, _, history: ptr16, rows: ptr32, more
):
    """Results are Q8. `setup` is whether the window is kept sorted, the end of the list, then for
    each term (column, rank, Q24 weight of the next rank, 1 if it is taken from the term before).
    """
    work = ptr16(more[0])
    window = now[6]
    signal = minuend = 0
    while signal < now[4]:
        base = signal * window * setup[0]
        end = base + window
        row = 0
        while row < now[2]:
            stop = now[5] * signal + now[3] + row * now[7] + window
            if setup[0] and row | now[12]:
                entering = stop - now[7]
                while entering < stop:
                    value = history[entering - window]
                    left = base  # find the sample that leaves
                    span = window
                    while span >> 1:
                        half = span >> 1
                        if not value - work[left + half] >> 16:
                            left += half
                        span -= half
                    value = history[entering]  # and move the hole to where the new one belongs
                    while left - base and value - work[left - 1] >> 16:
                        work[left + 0] = work[left - 1]
                        left -= 1
                    while left + 1 - end and work[left + 1] - value >> 16:
                        work[left + 0] = work[left + 1]
                        left += 1
                    work[left + 0] = value
                    entering += 1
            else:
                left = window
                while left:
                    work[end - left] = history[stop - left]
                    left -= 1
                _partition(0, 0, more[0], base, end - 1, more[1], more[2])

            term = 2
            while term < setup[1]:
                left = base + setup[term + 1]
                weight = setup[term + 2]
                value = work[left + 0] - ((now[11] >> signal & 1) << 15) << 8
                if weight:
                    left = work[left + 1] - work[left + 0]
                    value += left * (weight >> 12) + (left * (weight & 4095) >> 12) + 8 >> 4
                if setup[term + 3]:
                    value = minuend - value
                minuend = value
                rows[row * now[9] + signal * now[10] + setup[term]] = value
                term += 4
            row += 1
        signal += 1


def build(plan: "Plan", features: "list[Feature]") -> None:
    window = plan.window
    # Rough cycles a row: moving a third of the window for each sample, or partitioning it all.
    kept_sorted = plan.lookback > 0 and plan.hop * (400 + 19 * window) < 330 * window
    setup = [kept_sorted, 0]
    ranks: set[int] = set()
    for feature in features:
        for index, (top, bottom) in enumerate(feature.numbers or ((75, 1), (25, 1))):
            place = nearest((window - 1) * top << 24, 100 * bottom)
            rank, weight = place >> 24, place & 0xFFFFFF
            setup += [feature.column, rank, weight, index]
            ranks.update((rank, rank + (weight > 0)))
    setup[1] = len(setup)
    wanted = u16_zeros(window + 1)
    for rank in range(window):
        wanted[rank + 1] = wanted[rank] + (kept_sorted or rank in ranks)
    work = u16_zeros(window * (len(plan.signals) if kept_sorted else 1))
    if kept_sorted:
        plan.other_state.append(work)
    plan.step(_quantiles, setup, None, plan.history, plan.rows, (work, wanted, u16_zeros(32)))
