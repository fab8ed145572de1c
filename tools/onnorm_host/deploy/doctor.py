"""The checks of `onnorm doctor`. None changes a file on the board."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from .. import config
from ..errors import UserError
from . import boards, checkup, files
from .disks import PromptDisk
from .sensing import find_sensor, gravity, misnamed
from .target import Target

_RUN_MS = 3000
_RATE_TOLERANCE = 0.02
_MOST_BUSY = 0.9
_SMALL = {"channels": ["ax", "gx"], "window": 24, "hop": 8, "warmup": 2}
_SELF_TESTS = (
    {**_SMALL, "features": ["sample", "min", "max", "10Hz"]},
    {**_SMALL, "features": ["mean", "std", "p50", "kurtosis", "10-30Hz"], "scale": "features"},
)


class Finding(NamedTuple):
    name: str
    facts: str
    fault: str | None = None  # its cause, then the next step


def examine(target: Target, board: boards.Board | None) -> Iterator[Finding]:
    """Each check's result. It stops where the rest cannot be made."""
    yield Finding("board", f"{target.machine}, {target.runtime}, {target.arch or 'from source'}")
    disk = PromptDisk(target.repl)
    present = disk.entries(files.PACKAGE)
    if not any("/__init__." in path for path in present):
        yield Finding("package", "not installed", "onnorm is not on the board; run onnorm flash")
        return
    same = not files.outdated(disk, target.package())[0]
    yield Finding("package", "as on this computer" if same else "not this computer's build")
    settings: dict[str, Any] = {"config": config.load(None).settings}
    with suppress(UserError, ValueError):
        settings |= json.loads(disk.read(files.SETTINGS))
    board = board or settings.get("board") or boards.recognise(target.machine)

    target.load("trial", afresh=True)
    try:
        wiring, found = find_sensor(target, board)
    except UserError as error:
        target.load("checkup", afresh=True)
        low = [key for key in ("sda", "scl") if not target.repl.value(f"pulled_up({board[key]})")]
        lines = f"no pull-up on {' or '.join(low).upper()}" if low else "both lines are pulled up"
        yield Finding("wiring", lines, str(error))
    else:
        pins = f"SDA on GPIO {wiring['sda']}, SCL on GPIO {wiring['scl']}"
        yield Finding("wiring", f"{pins}, {wiring['i2c_hz'] // 1000} kHz")
        yield _chip(found)
        target.load("checkup", afresh=True)
        text = json.dumps({**settings, "board": wiring})
        yield from _timing(target.repl.value(f"run_for({text!r}, {_RUN_MS})", timeout=300))

    texts = [json.dumps(test) for test in _SELF_TESTS]
    results = [target.repl.value(f"self_test({text!r})", timeout=300) for text in texts]
    if results == [checkup.self_test(text) for text in texts]:
        yield Finding("self-test", f"{sum(rows for rows, _ in results)} rows equal this computer's")
    else:
        yield Finding("self-test", "differs", "the board computes other numbers; run onnorm flash")


def _chip(found: dict[str, Any]) -> Finding:
    g, fault = gravity(found), misnamed(found)
    if g is not None and not 0.8 < g < 1.2:
        fault = fault or f"the sensor reads {g:.2f} g at rest, not 1; try another one"
    reading = "moving, so gravity was not checked" if g is None else f"gravity {g:.2f} g"
    return Finding("chip", f"{found['chip'].upper()} at 0x{found['address']:02X}, {reading}", fault)


def _timing(run: dict[str, Any]) -> Iterator[Finding]:
    _, overruns, errors, resets, _ = run["counts"]
    seconds, rate = max(run["micros"], 1) / 1e6, float(run["rate"])
    loose = "the bus or the sensor's power is unsteady; check the wires, and shorten them"
    yield Finding("bus", f"{errors} errors, {resets} resets", loose if errors or resets else None)
    busy = min(run["busy"] / 1e6 / seconds, 1)
    slow = overruns or busy > _MOST_BUSY
    yield Finding(
        "speed",
        f"{busy:.0%} busy with the bus and the pipeline, {overruns} overruns",
        "the board cannot keep up; flash a lower rate_hz or fewer features" if slow else None,
    )
    off = abs(run["frames"] - rate * seconds) > _RATE_TOLERANCE * rate * seconds + 2
    yield Finding(
        "rate",
        f"{run['rate']} Hz by the driver, {run['frames'] / seconds:.1f} Hz counted",
        "the sensor does not keep its own rate; try another one" if off and not slow else None,
    )
