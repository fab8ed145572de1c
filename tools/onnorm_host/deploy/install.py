"""The steps of `onnorm flash`, in the order that finds each mistake soonest."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnorm.config.settings import resolve
from onnorm.sensor.chips import Setup

from .. import config
from ..console.notices import tell
from ..errors import UserError
from . import boards, budget, files
from .repl import BoardError
from .sensing import find_sensor, misnamed
from .target import Target, connect

_SPARE_RAM = 4096  # for exceptions, and for a baseline as it is stored


@dataclass
class Job:
    settings: dict[str, Any]
    port: str | None = None
    board: boards.Board | None = None
    chip: str | None = None
    address: int | None = None
    text: bool = False
    watchdog_s: float = 0
    main: bytes | None = files.MAIN  # None leaves the board's program alone
    drive: Path | None = None


def flash(job: Job, track: Callable[[list[str]], Iterable[str]] = iter) -> str:
    """Install the package, the settings and the program. Returns a line on what now runs."""
    budget.chip_setup(job.chip or (job.board or {}).get("chip"), job.settings)
    pipeline = config.build(job.settings, block=1)
    with connect(job.port, job.board) as target:
        package = target.package()
        board = dict(job.board or boards.recognise(target.machine))
        board.update(chip=job.chip or board["chip"], address=job.address or board["address"])
        if target.data_port:
            board.pop("link_bytes_per_s", None)
        text = job.text or (target.circuitpython and not target.data_port)
        if text and not job.text:
            tell("this CircuitPython board has no binary port, so it will print text")
        if target.arch == "bytecode":
            tell("this firmware cannot run native code, so onnorm will be slow; 1.24 or later can")

        def check(chip: str | None) -> Setup:
            setup = budget.chip_setup(chip, job.settings)
            if chip:
                budget.check_bus(board, setup)
            if job.main == files.MAIN:
                budget.check_link(board, setup, job.settings, pipeline.width, text)
            return setup

        check(board["chip"])
        disk = target.writable_disk(job.drive)
        if target.circuitpython:
            files.install_adafruit_driver(disk)
        files.install_package(disk, package, tell, track)

        target.load("trial", afresh=True)
        wiring, found = find_sensor(target, board)
        setup = check(found["chip"])
        if (doubt := misnamed(found)) and not board["chip"]:
            raise UserError(f"{doubt}, or insist with --chip {found['chip']}")
        settings = {
            "format": 1,
            "board": wiring,
            "config": job.settings,
            "output": "text" if text else "binary",
            "watchdog_s": job.watchdog_s,
        }
        started = _start(target, settings)
        if not started:
            raise UserError(
                f"the config is too large for the board's RAM; {_fit(target, settings)}"
            )
        budget.check_speed(board, setup, started["frame_us"], started["block_us"])
        if started["fingerprint"] != pipeline.fingerprint:
            raise UserError(
                "the board imports another onnorm, which gives other numbers; if one is frozen"
                " into its firmware, build that again from this release"
            )
        target.load("agent", afresh=True)
        programs = _programs(target, job.main, text)
        files.install_program(disk, json.dumps(settings).encode(), programs, tell)
    return (
        f"{board['title']} on {target.repl.port}: {target.runtime}, {found['chip'].upper()} at"
        f" 0x{found['address']:02X}, {started['rate']} Hz, {pipeline.width} columns, fingerprint"
        f" {pipeline.fingerprint}, {started['free'] // 1024} KB of RAM free"
    )


def _start(target: Target, settings: dict[str, Any]) -> dict[str, Any] | None:
    """What `trial.start` reports, or None if the board's RAM is too small."""
    try:
        result = target.repl.value(f"start({json.dumps(settings)!r})", timeout=300)
    except BoardError as error:
        if error.kind != "MemoryError":
            raise
        return None
    if "error" in result:
        raise UserError(result["error"])
    return result if result.get("free", 0) >= _SPARE_RAM else None


def _fit(target: Target, settings: dict[str, Any]) -> str:
    """Halve the window until the board takes it."""
    smaller = dict(settings["config"])
    while smaller["window"] > 16:
        smaller["window"] //= 2
        smaller["hop"] = min(smaller["hop"], smaller["window"])
        try:
            trying = {**settings, "config": resolve(smaller)}
            config.build(trying["config"], block=1)
        except (ValueError, UserError):
            break
        target.load("trial", afresh=True)
        if _start(target, trying):
            return f"a window of {smaller['window']} would fit, or use fewer channels or features"
    return "use fewer channels or features, a shorter window or a longer hop"


def _programs(target: Target, main: bytes | None, text: bool) -> dict[str, bytes | None]:
    if main is None:
        return {}
    if not target.circuitpython:
        return {"main.py": main}
    # Text stays on the console, where plotters look for it.
    boot = {"boot.py": files.BOOT} if main == files.MAIN and not text else {}
    return {**boot, "code.txt": None, "code.py": main}  # code.txt would run in place of code.py
