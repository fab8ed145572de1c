"""The pipeline's timings, as Markdown tables that fill in while they run."""

from collections.abc import Sequence
from itertools import chain

from . import cases
from .measure import Meter

Timing = tuple[str, float, float]  # a case's name, our time and ulab's


def _number(value: float | None) -> str:
    if value is None:
        return "no room"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def _row(name: str, cells: Sequence[str]) -> None:
    print(f"| {name:26} |" + "".join(f" {cell:>9} |" for cell in cells), flush=True)


def _heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n{title}\n")
    _row("", columns)
    _row("-" * 26, ["--------:"] * len(columns))


def summary(meter: Meter, peer: Meter | None) -> list[Timing]:
    """Print everything once, beside ulab if there is a `peer`. Returns the pairs of timings."""
    pairs = []
    for title, table in cases.summary().items():
        by_hand = any(case.plain for case in table)
        with_ulab = bool(peer) and any(case.ulab for case in table)
        _heading(title, ["onnorm"] + ["ulab", "times"] * with_ulab + ["by hand"] * by_hand)
        for case in table:
            ours = meter.ours(case)
            cells = [_number(ours)]
            theirs = peer.ulab(case) if peer and case.ulab else None
            if ours and theirs:
                pairs.append((case.name, ours, theirs))
                cells += [_number(theirs), _number(theirs / ours)]
            else:
                cells += ["", ""] * with_ulab
            cells += [_number(meter.plain(case)) if case.plain else ""] * by_hand
            _row(case.name, cells)
    return pairs


def sweep(meter: Meter) -> None:
    for title, columns in cases.sweep().items():
        _heading(title, list(columns))
        table = list(zip(*columns.values(), strict=True))
        if len({(case.signal, case.channels) for case in table[0]}) > 1:
            for case in chain(*columns.values()):  # so that each signal is sent only once
                meter.ours(case)
        for row in table:
            _row(row[0].name, [_number(meter.ours(case)) for case in row])
