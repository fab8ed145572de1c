"""The log on littlefs under unix MicroPython: its bound, its wear, and power cuts."""

import json
from base64 import b64decode

import numpy as np
import pytest

from onnorm.app.log import FRAMES, ROW
from onnorm_host.offline.log import Log
from support import ROOT, run_micropython

# A Pico's filesystem, on flash that counts its erases and can lose power in mid-write. The sampler
# is a stand-in, so that months pass in seconds: each row holds its own number.
BOARD = f"""
import sys
sys.path.append({str(ROOT / "tools")!r})
import binascii, errno, gc, json, micropython, os, random, vfs
from onnorm.app.application import Application
from onnorm.app.log import files_in, path_of
from onnorm_host.sim import Bus, Chip, Clock

class Flash:
    def __init__(self):
        self.blocks = [bytearray(4096) for _ in range(352)]
        self.erases, self.writes_left = [0] * 352, -1
    def readblocks(self, block, buffer, offset):
        buffer[:] = memoryview(self.blocks[block])[offset : offset + len(buffer)]
    def change(self, block, data, offset):
        if self.writes_left == 1:
            data = data[: random.randrange(len(data))]
        if self.writes_left:
            self.blocks[block][offset : offset + len(data)] = data
            self.writes_left -= 1
        return 0 if self.writes_left else -errno.EIO
    def writeblocks(self, block, buffer, offset):
        return self.change(block, buffer, offset)
    def ioctl(self, operation, block):
        if operation == 6:
            self.erases[block] += 1
            return self.change(block, b"\\xff" * 4096, 0)
        return {{4: 352, 5: 4096}}.get(operation, 0)

flash = Flash()
vfs.VfsLfs2.mkfs(flash, progsize=256)

def mount():
    vfs.mount(vfs.VfsLfs2(flash, progsize=256), "/pico")

def power_on(**settings):
    clock = Clock()
    config = {{"features": ["min", "max", "mean", "std"], "scale": "none"}}
    settings.update(board={{}}, config=config, log="trend", log_folder="/pico/log")
    app = Application(settings, None, bus=Bus(Chip(clock)), clock=clock)
    app.step()
    app.sampler.made = 1
    app.sampler.step = lambda: 1
    return app

def interval(app, number):
    app.clock.sleep_ms(30000)
    app.sampler.pipeline.rows[0] = number
    for _ in range(4):
        app.step()

def dump():
    paths = [path_of("/pico/log", ring, number) for ring, number, _ in files_in("/pico/log")]
    return binascii.b2a_base64(b"".join(open(path, "rb").read() for path in paths)).decode()

def used():
    disk = os.statvfs("/pico")
    return disk[2] - disk[3]
"""

CUTS = """
random.seed(1)
number, safe = 0, []
for _ in range({cuts}):
    flash.writes_left = random.randrange(1, 400)
    mount()
    app = power_on()
    while flash.writes_left:
        number += 1
        if number % 5 == 0:
            app.tell("alarm", str(number))
        interval(app, number)
        if flash.writes_left:
            safe.append(number)
    app = None
    vfs.umount("/pico")
    gc.collect()  # which closes the old files, while there is no power
flash.writes_left = -1
mount()
print(json.dumps([safe, dump()]))
"""


@pytest.mark.parametrize("cuts", [40, pytest.param(100, marks=pytest.mark.soak)])
def test_a_power_cut_in_any_write_costs_at_most_the_entry_being_written(cuts):
    safe, data = json.loads(run_micropython(BOARD + CUTS.format(cuts=cuts)))
    log = Log(b64decode(data))
    frames, alarms = set(log.trend()["frame"]), log.events().filter(event="alarm")["text"]
    oldest = sorted(frames)[-min(400, len(frames))]  # the ring may have dropped earlier rows
    assert not log.damaged and len(safe) > 4 * cuts
    assert {number for number in safe if number >= oldest} <= frames
    assert {str(number) for number in safe if number % 5 == 0} <= set(alarms)


LONG = """
mount()
with open("/pico/package", "wb") as file:
    file.write(bytes(700_000))
before, most, flash.erases = used(), 0, [0] * 352
app = power_on(log_kb={kb})
for number in range(1, {entries}):
    if number % 1000 == 0:
        app.tell("alarm", "x" * 100)
        most = max(most, used() - before)
    interval(app, number)
assert app.sampler and not any(ring.error for ring in app.log.rings)
print(json.dumps([most, flash.erases, dump()]))
"""


@pytest.mark.parametrize(
    ("kb", "days"), [(128, 0.6), pytest.param(512, 100, marks=pytest.mark.soak)]
)
def test_the_log_keeps_its_bound_and_spreads_its_wear(kb, days):
    entries = round(days * 2880)
    code = BOARD + LONG.format(kb=kb, entries=entries)
    blocks, erases, data = json.loads(run_micropython(code, timeout=900))
    log, yearly = Log(b64decode(data)), np.array(erases) * 365 / days
    frames = log.trend()["frame"].to_numpy()
    span = np.ptp(frames) / 2880
    recent = np.sum(np.diff(frames) == 1) / 120
    print(f"{4 * blocks} KB, with {recent:.1f} hours of a row in every 30 s, {span:.0f} days")
    print(f"erases a year: {yearly.sum():.0f}, and {yearly.max():.0f} of the most worn block")
    assert 4 * blocks <= kb + 16 and not log.damaged and frames[-1] == entries - 1
    assert span > min(days - 0.1, 60)
    assert kb / 130 < recent < kb / 40 and np.diff(frames).max() <= 120
    assert len(log.events().filter(event="alarm")) == (entries - 1) // 1000
    assert sum(erases) < 1.25 * entries and (days < 100 or yearly.max() < 12_500)


LOCKED = """
import sys
sys.path.append({tools!r})
import micropython
from onnorm.app.application import Application
from onnorm_host.sim import Bus, Chip, Clock

clock = Clock()
settings = dict(board={{}}, config={{}}, log={log!r}, log_every_s=1, log_folder={folder!r})
app = Application(settings, None, bus=Bus(Chip(clock, lambda i, out, chip: 0)), clock=clock)

def run(seconds):
    while app.log.seconds < seconds:
        app.step()
        app.sleep()

app.step()
run(3)
sampler = app.sampler
micropython.heap_lock()
run(12)
micropython.heap_unlock()
assert app.sampler is sampler
"""


@pytest.mark.parametrize(("log", "kind"), [("trend", ROW), ("frames", FRAMES)])
def test_a_running_log_allocates_nothing(tmp_path, log, kind):
    run_micropython(LOCKED.format(tools=str(ROOT / "tools"), log=log, folder=str(tmp_path)))
    entries = Log((tmp_path / f"{log}.0").read_bytes()).entries
    assert sum(entry.kind == kind for entry in entries) >= 8


CROWDED = """
mount()
with open("/pico/other", "wb") as file:
    file.write(bytes(4000 * 345))
app, told = power_on(), []
app.tell = lambda event, text: told.append(text)
for number in range(1, 600):
    interval(app, number)
print(json.dumps([told, dump()]))
"""


def test_a_flash_that_other_files_have_filled_is_told_and_the_newest_rows_kept():
    told, data = json.loads(run_micropython(BOARD + CROWDED))
    assert "flash is full" in told[0] and Log(b64decode(data)).trend()["frame"][-1] == 599
