"""The checks of `onnorm doctor`. None changes a file on the board."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from onnorm.sensor.faults import wires

from .. import config
from ..errors import UserError
from . import agreement, boards, files, library
from .disks import PromptDisk
from .repl import BoardError
from .sensing import chip_by_gravity, find_sensor, gravity, named
from .target import Target

_RUN_MS = 3000
_RATE_TOLERANCE = 0.02
_MOST_BUSY = 0.9
_SLOW_SPI_HZ = 1_000_000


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

    settings["board"] = board
    yield from (_source if board.get("source") else _sensor)(target, settings)

    if rows := agreement.equal_rows(target, agreement.COMMON):
        yield Finding("self-test", f"{rows} rows equal this computer's")
    else:
        yield Finding("self-test", "differs", "the board computes other numbers; run onnorm flash")


def _sensor(target: Target, settings: dict[str, Any]) -> Iterator[Finding]:
    board = settings["board"]
    target.load("trial", afresh=True)
    try:
        wiring, sensor = find_sensor(target, board)
    except UserError as error:
        slowly = {**board, "spi_hz": _SLOW_SPI_HZ}
        if "cs" in board and "error" not in target.repl.value(f"probe({slowly!r})"):
            step = f"shorten the wires, or set spi_hz to {_SLOW_SPI_HZ} in the board's description"
            yield Finding("wiring", wires(board), f"the sensor answers only a slow clock; {step}")
            return
        target.load("agent", afresh=True)
        yield _pull_ups(target, board, str(error))
    else:
        yield Finding("wiring", f"{wires(wiring)}, {boards.bus_speed(wiring)[0]}")
        yield _chip(sensor)
        yield from _timing(target, {**settings, "board": wiring})


def _source(target: Target, settings: dict[str, Any]) -> Iterator[Finding]:
    try:
        findings = list(_timing(target, settings))
    except BoardError as error:
        fault = f"the source raises {error.kind} ({error.reason}); check its wires and its code"
        yield Finding("source", "fails", fault)
    else:
        yield Finding("source", "your own")
        yield from findings


def _pull_ups(target: Target, board: boards.Board, fault: str | None) -> Finding:
    """Breakout boards pull these lines up. I2C needs that; on SPI it only shows the loose one."""
    spi = "cs" in board
    keys = ("sck", "mosi", "cs") if spi else ("sda", "scl")
    low = [key for key in keys if not target.repl.value(f"pulled_up({board[key]})")]
    if not low:
        facts = "SCK, MOSI and CS reach the sensor, which leaves MISO"
        return Finding("wiring", facts if spi else "both lines are pulled up", fault)
    lines = f"no pull-up on {' or '.join(low).upper()}"
    needed = None if spi else f"there is {lines}; check the sensor's wires"
    return Finding("wiring", lines, fault or needed)


def _chip(found: dict[str, Any]) -> Finding:
    (g, steady), chip, fault = gravity(found), chip_by_gravity(found), None
    if chip not in (None, found["chip"]):
        fault = f"gravity reads {g:.2f} g, as from an {chip.upper()}; flash with --chip {chip}"
    elif steady and not 0.8 < g < 1.2:
        fault = f"the sensor reads {g:.2f} g at rest, not 1; try another one"
    reading = f"gravity {g:.2f} g" if steady else "moving, so gravity was not checked"
    return Finding("chip", f"{named(found['chip'], found['address'])}, {reading}", fault)


def _timing(target: Target, settings: dict[str, Any]) -> Iterator[Finding]:
    target.load("checkup", afresh=True)
    run = target.repl.value(f"run_for({json.dumps(settings)!r}, {_RUN_MS})", timeout=300)
    _, overruns, errors, resets, _ = run["counts"]
    seconds, rate = max(run["micros"], 1) / 1e6, float(run["rate"])
    loose = "the bus or the sensor's power is unsteady; check the wires, and shorten them"
    yield Finding("bus", f"{errors} errors, {resets} resets", loose if errors or resets else None)
    busy = min(run["busy"] / 1e6 / seconds, 1)
    waits = settings["board"].get("source")  # for each reading's moment, which counts as busy
    slow = overruns or (busy > _MOST_BUSY and not waits)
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
