"""The checks of `onnorm doctor`. None changes a file on the board."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import config
from ..errors import UserError
from . import agreement, boards, files, library
from .disks import PromptDisk
from .sensing import chip_by_gravity, find_sensor, gravity
from .target import Target

_RUN_MS = 3000
_RATE_TOLERANCE = 0.02
_MOST_BUSY = 0.9


class Finding(NamedTuple):
    name: str
    facts: str
    fault: str | None = None  # its cause, then the next step


def examine(target: Target, board: boards.Board | None) -> Iterator[Finding]:
    """Each check's result. It stops where the rest cannot be made."""
    yield Finding("board", f"{target.machine}, {target.runtime}, {target.arch or 'from source'}")
    disk = PromptDisk(target.repl)
    settings = {"config": config.load(None).settings, **files.read_settings(disk)}
    board = board or settings.get("board") or boards.recognise(target.machine)
    package = target.package(settings.get("compiler"))
    found = library.survey(disk, package)
    if not any("onnorm/__init__." in path for path in found.present):
        yield Finding("package", "not installed", "onnorm is not on the board; run onnorm flash")
        yield _pull_ups(target, board, None)
        return
    same = found.holds(package)
    yield Finding("package", "as on this computer" if same else "not this computer's build")

    target.load("trial", afresh=True)
    try:
        wiring, sensor = find_sensor(target, board)
    except UserError as error:
        target.load("agent", afresh=True)
        yield _pull_ups(target, board, str(error))
    else:
        pins = f"SDA on GPIO {wiring['sda']}, SCL on GPIO {wiring['scl']}"
        yield Finding("wiring", f"{pins}, {wiring['i2c_hz'] // 1000} kHz")
        yield _chip(sensor)
        target.load("checkup", afresh=True)
        text = json.dumps({**settings, "board": wiring})
        yield from _timing(target.repl.value(f"run_for({text!r}, {_RUN_MS})", timeout=300))

    if rows := agreement.equal_rows(target, agreement.COMMON):
        yield Finding("self-test", f"{rows} rows equal this computer's")
    else:
        yield Finding("self-test", "differs", "the board computes other numbers; run onnorm flash")


def _pull_ups(target: Target, board: boards.Board, fault: str | None) -> Finding:
    low = [key for key in ("sda", "scl") if not target.repl.value(f"pulled_up({board[key]})")]
    if not low:
        return Finding("wiring", "both lines are pulled up", fault)
    lines = f"no pull-up on {' or '.join(low).upper()}"
    return Finding("wiring", lines, fault or f"there is {lines}; check the sensor's wires")


def _chip(found: dict[str, Any]) -> Finding:
    (g, steady), chip, fault = gravity(found), chip_by_gravity(found), None
    if chip not in (None, found["chip"]):
        fault = f"gravity reads {g:.2f} g, as from an {chip.upper()}; flash with --chip {chip}"
    elif steady and not 0.8 < g < 1.2:
        fault = f"the sensor reads {g:.2f} g at rest, not 1; try another one"
    reading = f"gravity {g:.2f} g" if steady else "moving, so gravity was not checked"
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
