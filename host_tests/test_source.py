"""A user's own source, on a simulated clock. Its readings say when they were taken."""

import json
import random
from array import array
from pathlib import Path

import pytest

from link_support import Rig
from onnorm.sensor import CAUSES, SensorError, open_sensor
from onnorm.sensor.source import Source
from onnorm_host.cli import main
from onnorm_host.sim import Clock
from support import ROOT, run_micropython


class Bench:
    """Reads a source whose frames hold their own number, and checks that each jump is told."""

    def __init__(self, rate_hz, depth=0, fast=1.0):
        bench = self
        self.clock = Clock(start_ms=(1 << 30) - 500)
        self.broken, self.opened, self.closed = 0, 0, 0
        self.times, self.gaps, self.next = [], [], None

        class Device(Source):
            channels = ("low", "high")

            def __init__(self, config):
                self.ask()
                self.depth, self.taken = depth, self.made()
                bench.opened += 1

            def made(self):
                return round(bench.clock.ns * rate_hz * fast / 1e9)

            def ask(self):
                if bench.broken:
                    bench.broken -= 1
                    raise OSError(5)

            def waiting(self):
                self.ask()
                self.taken = max(self.taken, self.made() - depth)
                return self.made() - self.taken

            def read(self, frame):
                self.ask()
                bench.times.append(bench.clock.ns)
                self.taken = self.taken + 1 if depth else self.made()
                frame[1], frame[0] = divmod(self.taken, 30000)

            def close(self):
                bench.closed += 1

        config = {"channels": ["low", "high"], "rate_hz": rate_hz}
        self.sensor = open_sensor({"source": Device}, config, 8, clock=self.clock)
        self.frames, self.count = array("h", bytes(32)), 0

    def run(self, seconds, work_us=lambda: 300):
        end, sensor = self.clock.ns + seconds * 1e9, self.sensor
        while self.clock.ns < end:
            count = sensor.read(self.frames)
            assert count or not sensor.lost
            for frame in range(count):
                number = self.frames[2 * frame] + 30000 * self.frames[2 * frame + 1]
                missing = 0 if self.next is None else number - self.next
                assert bool(missing) == bool(sensor.lost and not frame)
                if missing:
                    self.gaps.append((CAUSES[sensor.cause], missing, sensor.lost))
                self.next, self.count = number + 1, self.count + 1
            self.clock.sleep_us(work_us())
            self.clock.sleep_ms(sensor.due_ms())
        return self


@pytest.mark.parametrize("rate, seconds", [(0.07, 100), (1, 10), (200, 5), (333.33, 20), (1500, 2)])
def test_the_pace_is_kept_without_drift(rate, seconds):
    bench = Bench(rate).run(seconds)
    assert bench.gaps == [] and float(bench.sensor.rate_text) == bench.sensor.rate_hz == rate
    assert bench.count == pytest.approx(rate * seconds, abs=1)
    assert max(abs(ns - n * 1e9 / rate) for n, ns in enumerate(bench.times)) < 2500


def test_every_missed_frame_is_counted_exactly():
    rng = random.Random(1)
    bench = Bench(333.33).run(60, lambda: rng.choice([300] * 20 + [2000, 4000, 9000, 900_000]))
    assert len(bench.gaps) > 100
    assert all(gap == ("read too late", gap[1], gap[1]) for gap in bench.gaps)
    assert bench.sensor.counts[0] == sum(gap[1] for gap in bench.gaps)


def test_one_error_is_tried_again_and_more_make_the_source_afresh():
    bench = Bench(100).run(1)
    bench.broken = 1
    assert bench.run(1).gaps == [] and bench.sensor.counts[2] == 1
    bench.broken = 5
    assert not bench.run(0.2).sensor.online
    [(cause, missing, lost)] = bench.run(1).gaps
    assert (cause, lost, bench.opened, bench.closed) == ("sensor missing", missing, 2, 1)
    bench.sensor.close()
    assert bench.closed == 2


@pytest.mark.parametrize("depth, rate", [(1, 10), (1, 80), (32, 400)])
@pytest.mark.parametrize("fast", [0.95, 1.05])
def test_a_device_with_its_own_pace_gives_every_frame_or_a_gap(depth, rate, fast):
    bench = Bench(rate, depth, fast).run(5)
    assert bench.gaps == [] and bench.count == pytest.approx(5 * rate * fast, abs=3 + rate / 25)
    rng = random.Random(depth)
    for _ in range(100):
        bench.clock.sleep_us(int(rng.uniform(0.3, 3) * depth * 1e6 / rate))
        bench.broken = rng.choice([0, 0, 1, 3])
        bench.run(0.7)
    assert len(bench.gaps) > 50
    assert all(abs(lost - missing) <= 2 + 0.06 * missing for _, missing, lost in bench.gaps)


def test_a_device_that_falls_silent_is_made_afresh():
    bench = Bench(100, 4, fast=0).run(0.6)
    assert not bench.sensor.online and bench.closed == 1


def test_numbers_are_rounded_and_clipped_not_wrapped():
    printed = run_micropython(f"""
import sys, micropython
from array import array
sys.path.append({str(ROOT / "tools")!r})
from onnorm.sensor import open_sensor
from onnorm.sensor.source import Source
from onnorm_host.sim import Clock
class Cell(Source):
    channels = ("a", "b", "c")
    last = 2.6
    def read(self, frame):
        frame[0], frame[1], frame[2] = 1 << 23, -40000, self.last
def main():
    config = {{"channels": Cell.channels, "rate_hz": 50}}
    sensor = open_sensor({{"source": Cell}}, config, 1, clock=Clock())
    frames = array("h", bytes(6))
    print(sensor.read(frames), *frames)
    Cell.last = total = 0
    micropython.heap_lock()
    for step in range(100):
        sensor.clock.sleep_ms(1000 if step == 50 else sensor.due_ms())
        total += sensor.read(frames)
    micropython.heap_unlock()
    print(total, sensor.counts[0], *sensor.clipped)
main()
""")
    assert printed.splitlines() == ["1 32767 -32768 3", "100 49 101 101 0"]


def test_what_a_source_cannot_do_is_refused():
    class Slow(Source):
        channels, rate_hz = ("load",), 80

    class Absent(Source):
        def __init__(self, config):
            raise OSError(5)

    def opened(kind, **config):
        config = {"channels": ["load"], "rate_hz": 80, **config}
        return open_sensor({"source": kind}, config, clock=Clock())

    with pytest.raises(ValueError, match=r'set them to \["load"\]'):
        opened(Slow, channels=["ax"])
    with pytest.raises(ValueError, match="cannot do 104; use 80"):
        opened(Slow, rate_hz=104)
    with pytest.raises(SensorError, match="Absent does not answer"):
        opened(Absent)
    with pytest.raises(ValueError, match="0 subclasses of Source"):
        opened("json")


class Clamp(Source):
    """Mains hum of a `size` that the test sets, with noise."""

    channels, size = ("current",), 1000

    def __init__(self, config):
        self.rng, self.index = random.Random(self.size), 0

    def read(self, frame):
        self.index += 1
        frame[0] = self.size * (0, 1, 0, -1)[self.index % 4] + self.rng.gauss(0, 30)


@pytest.mark.soak
def test_recording_training_the_detector_and_the_log_work_as_with_a_chip(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.collect", lambda: 0)
    config = {"channels": ["current"], "rate_hz": 200, "window": 20, "hop": 20, "scale": "none"}
    config |= {"features": ["std", "50Hz"], "anomaly": True, "learn_s": 20}
    rig = Rig(config, board={"source": Clamp}, log="trend", log_folder="flash")
    rig.close = lambda: None
    monkeypatch.setattr("onnorm_host.link.serial_port.SerialPort", lambda *_: rig)
    for name, size in (("idle", 1000), ("loaded", 3000)):
        monkeypatch.setattr(Clamp, "size", size)
        files = ["-o", f"{name}.rows.csv", "--record", f"{name}.csv"]
        assert main(["stream", "--rows", "250", *files]) == 0
        assert main(["replay", f"{name}.csv", "-o", f"{name}.again.csv"]) == 0
        assert Path(f"{name}.again.csv").read_bytes() == Path(f"{name}.rows.csv").read_bytes()
        assert bool(rig.app.alarm) == (name == "loaded")
    assert main(["pull"]) == 0 and "current_" in Path("log/events.csv").read_text()
    assert main(["train", "idle.csv", "loaded.csv", "-o", "model.json"]) == 0
    rig = Rig(json.loads(Path("model.json").read_text()), board={"source": Clamp})
    assert main(["stream", "--rows", "5", "-o", "labels.csv"]) == 0
    assert "loaded" in Path("labels.csv").read_text().splitlines()[-1]
