"""A board for `flash` and `doctor` to talk to, without the emulator's minutes."""

import json
from functools import cache
from pathlib import PurePosixPath
from types import SimpleNamespace

from onnorm import Pipeline
from onnorm.sensor import open_sensor
from onnorm_host.cli import main
from onnorm_host.deploy import agreement, ports, selftest, target, trial
from onnorm_host.deploy.disks import FOLDER, Disk, mark
from onnorm_host.sim import Bus, Chip, Clock, SpiBus

PACKAGE = ("__init__", "pipeline", "app/__init__", "app/application")
PICO = "Raspberry Pi Pico with RP2040"
CIRCUITPYTHON = {"runtime": "circuitpython", "version": (10, 0, 0), "usb": True, "uid": "E6"}
MINE = {name: f"my {name}".encode() for name in ("main.py", "boot.py", "code.py", "data.csv")}


self_test = cache(selftest.self_test)


def at_rest(index, out, chip):
    out[:] = [0, 0, round(32787 / chip.accel_range_g), 0, 0, 0]


def command(capsys, *arguments):
    """Run `onnorm`; return its exit status, its output and its complaints."""
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def refusal(capsys, *arguments):
    """The one line with which `onnorm` fails."""
    status, _, complaints = command(capsys, *arguments)
    assert status == 1 and complaints.count("\n") == 1 and "; " in complaints, complaints
    return complaints


class Cut(BaseException):
    """The power failed."""


class MemoryDisk(Disk):
    """Like FAT, the frailer of the two filesystems: a rename first deletes its target.

    It is cut off after `steps` changes, and a file is written in two of them.
    """

    def __init__(self, files=(), steps=-1):
        super().__init__()
        self.files, self.steps = dict(files), steps
        for path in files:
            self.files.update({str(folder): None for folder in PurePosixPath(path).parents[:-1]})

    def entries(self, folder="", deep=False):
        top = PurePosixPath(folder)
        return {
            path: self.mark(path) if deep else None
            for path in self.files
            if top in PurePosixPath(path).parents[: None if deep else 1]
        }

    def mark(self, path):
        if path in self.files:
            return FOLDER if self.files[path] is None else mark(self.files[path])

    def confirm(self):
        pass

    def read(self, path):
        return self.files[path]

    def _rename(self, old, new):
        assert self.files.get(str(PurePosixPath(new).parent)) is None
        if new in self.files:
            self.remove(new)
        self._step()
        for path in [old, *self.entries(old, deep=True)]:
            self.files[new + path[len(old) :]] = self.files.pop(path)

    def _remove(self, path, folder):
        assert folder == (self.files[path] is None) and not self.entries(path)
        self._step()
        del self.files[path]

    def _make_folder(self, path):
        self._step()
        self.files.setdefault(path, None)

    def _store(self, path, data):
        for length in (len(data) // 2, len(data)):
            self._step()
            self.files[path] = data[:length]

    def _step(self):
        if not self.steps:
            raise Cut
        self.steps -= 1


class StandIn:
    """Takes the place of the serial prompt. The real driver looks for its simulated sensors.

    `sensors` maps an SDA pin and an address, or a CS pin and None, to a chip's model.
    `arch` counts as MicroPython does.
    """

    port, patience = "/dev/board", 10

    def __init__(self, monkeypatch, machine=PICO, arch=4, files=(), sensors=None, **identity):
        self.facts = {"runtime": "micropython", "version": (1, 25, 0), "machine": machine}
        self.facts |= {"mpy": 6 | 3 << 8 | arch << 10, "storage": 1_441_792, **identity}
        self.disk = MemoryDisk(files)
        self.sensors = {(4, 0x6A): "lsm6dsox"} if sensors is None else sensors
        self.built = self.compiler = self.left = None
        self.motion = at_rest
        self.defined = {"identity": lambda: self.facts, "probe": trial.probe, "start": self.start}
        self.defined["self_test"] = lambda text, frames, _: self_test(text, frames)
        monkeypatch.setattr(agreement, "self_test", self_test)
        usb = SimpleNamespace(device=self.port, vid=0x2E8A, serial_number="1", location="1-1:1.0")
        monkeypatch.setattr(ports, "comports", lambda: [usb])
        monkeypatch.setattr(ports, "_MOUNTS", ())
        monkeypatch.setattr(target, "Repl", lambda port: self)
        monkeypatch.setattr(target, "PromptDisk", lambda repl: self.disk)
        monkeypatch.setattr(target, "build", self.build)
        monkeypatch.setattr(trial, "open_sensor", self.open_sensor)

    def build(self, arch, compiler=None):
        self.built, self.compiler = arch, compiler
        suffix = ".mpy" if arch else ".py"
        return {f"lib/onnorm/{name}{suffix}": f"new {name}".encode() for name in PACKAGE}

    def open_sensor(self, board, config, block):
        clock, chips = Clock(), []
        if "cs" in board:
            model = self.sensors.get((board["cs"], None), "mpu6050")  # which has no SPI
            bus = SpiBus(Chip(clock, self.motion, model))
            return open_sensor(board, config, block, bus, clock)
        for (sda, address), model in sorted(self.sensors.items()):
            if sda == board["sda"] and board["address"] in (None, address):
                chips.append(Chip(clock, self.motion, model, address))
        chip = chips[0] if chips else Chip(clock, address=0)
        return open_sensor(board, config, block, Bus(chip), clock)

    def start(self, text):
        config = json.loads(text)["config"]
        free = 30_000 - 2 * config["window"] * len(config["channels"])
        row_us = 50 * config["window"] * ("p50" in config["features"])
        return {
            "rate": "104.17",
            "free": free,
            "fingerprint": Pipeline(config, 1).fingerprint,
            "frame_us": 30 + row_us // config["hop"],
            "block_us": row_us,
            "room_kb": 1200,
        }

    def value(self, expression, timeout=None):
        return 0 if "mem_free" in expression else eval(expression, self.defined)

    def leave(self, hard):
        self.left = "hard" if hard else "soft"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.disk = MemoryDisk(self.disk.files)

    run = soft_reset = lend = lambda *_: None

    @property
    def settings(self):
        return json.loads(self.disk.files["onnorm.json"])
