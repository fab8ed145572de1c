"""The steps of `onnorm flash`. All is tried on the board before the board keeps any of it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnorm.config.settings import resolve
from onnorm.sensor.chips import Setup

from .. import config
from ..console.notices import tell
from ..errors import UserError
from . import agreement, alone, boards, budget, files, library
from .disks import Disk
from .ports import choose
from .repl import BoardError, Lost
from .sensing import chip_by_gravity, find_sensor, named
from .target import Target, connect

Settings = dict[str, Any]

_SPARE_RAM = 4096  # for exceptions, and for a baseline as it is stored
_DEFAULT_OPTIONS = {"output": "binary", "watchdog_s": 0}


@dataclass
class Job:
    """What the user stated. All else stays as the board has it."""

    config: Settings | None = None
    preset: bool = False  # whether that is a preset, whose rate may yield to the chip's
    port: str | None = None
    board: boards.Board | None = None
    chip: str | None = None
    address: int | None = None
    source: bytes | None = None  # a user's own, in place of a chip
    options: Settings = field(default_factory=dict)  # by their keys in /onnorm.json
    main: bytes | None = None  # the program to install
    no_main: bool = False
    drive: Path | None = None


def flash(job: Job, track: library.Track = iter) -> str:
    """Install the package, the settings and the program. Returns a line on what now runs."""
    if job.config:
        if (stated := job.chip or (job.board or {}).get("chip")) and not (job.preset or job.source):
            budget.chip_setup(stated, job.config)
        config.build(job.config, block=1)
    with connect(job.port, job.board) as target:
        disk = target.writable_disk(job.drive)
        kept = files.read_settings(disk)
        settings = _merged(job, kept, target)
        alone.check_settings(job.options, settings, target)
        package = target.package(settings.get("compiler"))
        main = _program(job, kept, disk, target)
        settings["program"] = "stream" if main == files.MAIN else "own"
        pipeline = config.build(settings["config"], block=1)
        _check(job, settings, settings["board"]["chip"], pipeline.width)
        if target.circuitpython and not (
            settings["board"].get("source") or "cs" in settings["board"]
        ):
            files.install_adafruit_driver(disk)
            disk.confirm()

        with _on_trial(target, disk, package, track) as new:
            tested = _self_test(target, settings["config"], new)
            target.load("trial", afresh=True)
            chip = found = None
            if not settings["board"].get("source"):
                settings["board"], found = find_sensor(target, settings["board"])
                chip = _settle_chip(job, settings, found)
            setup = _check(job, settings, chip, pipeline.width)
            pipeline = config.build(settings["config"], block=1)
            if not (tested and (started := _start(target, settings, job.source))):
                raise _too_large(target, settings, job.source)
            if not found:
                setup = budget.source_setup(settings["config"], started["depth"])
                budget.check_pace(started["frames"], started["missed"])
            budget.check_speed(settings["board"], setup, started["frame_us"], started["block_us"])
            if settings.get("log"):
                alone.check_room(settings, started["room_kb"], package)
            if started["fingerprint"] != pipeline.fingerprint:
                raise UserError(
                    "the board imports another onnorm, which gives other numbers; if one is frozen"
                    " into its firmware, build that again from this release"
                )

        if job.source:
            files.install_source(disk, job.source, settings, tell)
        if main is not None:
            files.install_program(disk, _start_up(target, main, settings), tell)
        files.write_settings(disk, settings, tell)
    if kept and not job.config:
        tell("the board keeps its config; --config gives it another")
    if main is None and not job.no_main:
        tell("the board keeps your program; --stream puts onnorm's in its place")
    if setup.accel and setup.bandwidth_hz < 0.4 * setup.step_hz:
        tell(f"at this rate, the sensor's own filter cuts off at {setup.bandwidth_hz:g} Hz")
    sensor = named(chip, found["address"]) if chip and found else started["chip"]
    return (
        f"{settings['board']['title']} on {target.repl.port}: {target.runtime}, {sensor},"
        f" {started['rate']} Hz, {pipeline.width} columns, fingerprint"
        f" {pipeline.fingerprint}, {started['free'] // 1024} KB of RAM free"
    )


def flash_package(job: Job, track: library.Track = iter) -> str:
    """Install the package alone."""
    with connect(job.port) as target:
        disk = target.writable_disk(job.drive)
        package = target.package((files.read_settings(disk) | job.options).get("compiler"))
        with _on_trial(target, disk, package, track) as new:
            _self_test(target, None, new)
    return f"onnorm is in /{library.PACKAGE} on {target.machine}, {target.runtime}"


def _merged(job: Job, kept: Settings, target: Target) -> Settings:
    """The board's settings, with what the user stated laid over them."""
    board = job.board or (boards.DEFAULTS | kept["board"] if kept else None)
    board = dict(board or boards.recognise(target.machine))
    board.update(chip=job.chip or board["chip"], address=job.address or board["address"])
    if job.source:
        board["source"] = files.SOURCE
    elif job.chip or job.address:
        board.pop("source", None)
    settings = {"format": 1, **_DEFAULT_OPTIONS, **kept, **job.options, "board": board}
    try:
        settings["config"] = job.config or resolve(kept.get("config", {}))
    except ValueError as error:
        raise UserError(f"the board's config cannot be kept ({error}); give --config") from error
    if target.native_usb:
        board.pop("link_bytes_per_s", None)
    elif target.circuitpython and settings["output"] != "text":
        settings["output"] = "text"
        tell("this CircuitPython board has no binary port, so it will print text")
    if target.arch == "bytecode":
        tell("this firmware cannot run native code, so onnorm will be slow; 1.24 or later can")
    return settings


def _program(job: Job, kept: Settings, disk: Disk, target: Target) -> bytes | None:
    """The program to install. A user's own, on a board that was flashed before, stays."""
    if job.main is not None or job.no_main:
        return job.main
    if not kept or kept.get("program") == "restored":
        return files.MAIN
    own = files.runs_users_program(disk, target.circuitpython)
    return None if (kept.get("program") == "own" if own is None else own) else files.MAIN


def _check(job: Job, settings: Settings, chip: str | None, width: int) -> Setup:
    board, wanted = settings["board"], settings["config"]
    if board.get("source"):
        setup = budget.source_setup(wanted)
    else:
        if job.preset and (suited := budget.at_own_rate(chip, wanted)) != wanted:
            tell(f"the sensor lacks the preset's rate, so rate_hz is {suited['rate_hz']}")
            wanted = settings["config"] = suited
        setup = budget.chip_setup(chip, wanted)
        if chip:
            budget.check_bus(board, setup)
            budget.check_filter(setup, wanted)
    if chip or board.get("source"):
        alone.check_sampling(settings, setup, width)
    if settings["program"] == "stream":
        budget.check_link(board, setup, wanted, width, settings["output"] == "text")
    return setup


@contextmanager
def _on_trial(
    target: Target, disk: Disk, package: library.Package, track: library.Track
) -> Iterator[bool]:
    """Let the board import `package`, and keep it only if all goes well. Gives whether it is new.

    MicroPython imports it from this computer, so even a crash changes nothing. CircuitPython
    cannot, nor can its source crash it: that gets the package first, and the old one back.
    """
    found = library.survey(disk, package)
    new = not found.holds(package)
    previous = None
    if target.circuitpython and new:
        previous = library.contents(disk, package, found)
        library.install_package(disk, package, found, tell, track)
    with target.importing(package if new and previous is None else None):
        try:
            yield new
        except UserError as error:
            if previous is not None and not isinstance(error, Lost):
                target.load("agent", afresh=True)
                library.install_package(disk, previous, library.survey(disk, previous), tell, track)
            raise
        if previous is None:
            target.load("agent")
            library.install_package(disk, package, found, tell, track)
    target.load("agent", afresh=True)
    library.uncover_package(disk, tell)


def _self_test(target: Target, wanted: Settings | None, new: bool) -> bool:
    """Refuse a build that does not give our integers. False if the config needs more RAM."""
    configs = [agreement.hurried(wanted)] if wanted else []
    configs += agreement.COMMON if new else ()
    step = "flash with --compiler viper"
    if target.compiler == "viper" or target.arch in (None, "bytecode", "xtensawin"):
        step = "update the board's firmware, and report it if that does not help"
    try:
        if agreement.equal_rows(target, configs) is not None:
            return True
        fault = "gives other integers than this computer"
    except BoardError as error:
        if error.kind == "MemoryError" and wanted:
            return False
        fault = f"raises {error.kind} ({error.reason})"
    except Lost as error:
        raise Lost(
            "the board crashed in the build's self-test, and keeps what it had; replug it, then "
            + step
        ) from error
    raise UserError(f"in its self-test the build {fault}, so the board keeps what it had; {step}")


def _settle_chip(job: Job, settings: Settings, found: dict[str, Any]) -> str:
    """The chip's name. One that its ID does not give goes into the settings."""
    board, judged = settings["board"], chip_by_gravity(found)
    if job.chip or (job.board or {}).get("chip"):
        if judged not in (None, found["chip"]):
            tell(f"gravity reads as from an {judged.upper()}; if it is one, flash --chip {judged}")
    elif judged not in (None, found["chip"]):
        board["chip"] = judged
        tell(f"gravity shows that the sensor is an {judged.upper()}")
    elif not judged and not board["chip"] and "a" in {c[0] for c in settings["config"]["channels"]}:
        way = "--chip, or lay the sensor still so that gravity tells"
        board["chip"] = choose("chip", ["lsm6dsox", "lsm6dso32"], way)
    return board["chip"] or found["chip"]


def _start(target: Target, settings: Settings, source: bytes | None) -> dict[str, Any] | None:
    """What `trial.start` reports, or None if the board's RAM is too small."""
    try:
        texts = [json.dumps(settings), *([source.decode()] if source else [])]
        result = target.repl.value(f"start(*{texts!r})", timeout=300)
    except BoardError as error:
        if error.kind != "MemoryError":
            raise
        return None
    if "error" in result:
        mend = settings["board"].get("source") and "; " not in result["error"]
        raise UserError(result["error"] + ("; check the source's code and wires" if mend else ""))
    if "free" not in result:
        return None
    result["free"] += target.borrowed_ram
    return result if result["free"] >= _SPARE_RAM else None


def _too_large(target: Target, settings: Settings, source: bytes | None) -> UserError:
    """The refusal, with the longest halved window that the board takes."""
    step = "use fewer channels or features, a shorter window or a longer hop"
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
        if _start(target, trying, source):
            step = f"a window of {smaller['window']} would fit, or use fewer channels or features"
            break
    return UserError(f"the config is too large for the board's RAM; {step}")


def _start_up(target: Target, main: bytes, settings: Settings) -> dict[str, bytes | None]:
    if not target.circuitpython:
        return {"main.py": main}
    # Text stays on the console, where plotters look for it.
    second_port = main == files.MAIN and settings["output"] != "text" and target.data_port
    boot = {"boot.py": files.BOOT} if second_port else {}
    return {**boot, "code.txt": None, "code.py": main}  # code.txt would run in place of code.py
