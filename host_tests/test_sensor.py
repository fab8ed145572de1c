"""The driver against the simulated sensor, whose samples carry their own index."""

import math
import random
import sys
from array import array
from fractions import Fraction
from importlib import import_module
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from onnorm.sensor import SensorError, open_sensor
from onnorm.sensor.bus import free_bus
from onnorm_host.sim import MODELS, Bus, Chip, Clock, SpiBus
from sensor_support import AXES, CONFIG, Rig
from support import ROOT, run_micropython

KINDS = ["lsm6dsox", "lsm6ds3trc", "lsm6ds33"]  # one for each FIFO of the LSM6DS family
EVERY_KIND = [*KINDS, "mpu6050", "mpu6500"]
LSM6DS = [model for model in MODELS if not model.startswith("mpu")]


@pytest.mark.parametrize("address", [0x6A, 0x6B])
@pytest.mark.parametrize("model", LSM6DS)
def test_every_chip_gives_every_frame(model, address):
    rig = Rig(model, chip={"address": address}).run(3000)
    assert (rig.sensor.chip, rig.sensor.address, rig.gaps) == (model, address, [])
    assert 305 <= rig.frames <= 313
    assert list(rig.sensor.counts) == [0] * 5
    assert (rig.chip.accel_range_g, rig.chip.gyro_range_dps) == (16, 2000)


@pytest.mark.parametrize("model", KINDS)
@pytest.mark.parametrize("rate", [12.5, 26, 50, 208, 400, 833, 1667])
def test_rates_that_the_bus_carries_lose_nothing(model, rate):
    rig = Rig(model, rate_hz=rate).run(2000)
    assert rig.gaps == []
    assert rig.frames == pytest.approx(2 * rig.sensor.rate_hz, abs=3 + rate * 0.06)


@pytest.mark.parametrize("model", EVERY_KIND)
@pytest.mark.parametrize("channels", ["az", "gy gx", "gz ax", "ay gx az ax gz gy"])
def test_channels_come_in_the_configs_order(model, channels):
    assert Rig(model, channels=channels.split()).run(500).frames > 40


def test_one_sensor_alone_runs_twice_as_fast():
    rig = Rig(channels=AXES[:3], rate_hz=3333).run(1000)
    assert rig.gaps == [] and rig.frames > 3200


@pytest.mark.parametrize("model", EVERY_KIND)
@pytest.mark.parametrize("rate", [12.5, 104, 833])
def test_no_frame_comes_before_the_chip_has_settled(model, rate):
    def still(index, out, chip):
        out[:] = [0] * 6

    clock, frames = Clock(), array("h", bytes(384))
    config = {**CONFIG, "rate_hz": 1000 if rate == 833 and "mpu" in model else rate}
    sensor = open_sensor({}, config, bus=Bus(Chip(clock, still, model)), clock=clock)
    while not sensor.read(frames):
        clock.sleep_ms(1)
    assert not any(frames) and clock.ns < (0.35 + 5 / rate) * 1e9


def test_the_fifo_may_start_at_any_moment_of_a_sample():
    for delay in range(0, 9600, 400):
        rig = Rig()
        rig.clock.sleep_us(delay)
        assert rig.run(200).frames > 15 and list(rig.sensor.counts) == [0] * 5


@pytest.mark.parametrize("code", range(1, 11))
def test_true_rate_is_the_data_sheets_to_five_digits(code):
    for trim in (-128, -27, 0, 1, 34, 127):
        exact = 6667 * (1 + Fraction(15, 10000) * trim) / 2 ** (10 - code)
        sensor = Rig(chip={"trim": trim}, rate_hz=6667 / 2 ** (10 - code)).sensor
        assert len(sensor.rate_text) == 6 and float(sensor.rate_text) == sensor.rate_hz
        assert (
            abs(Fraction(sensor.rate_text) - exact) * 2 * 10 ** len(sensor.rate_text.split(".")[1])
            <= 1
        )


@pytest.mark.parametrize("rate", [12.5, 104, 833, 1666])
@pytest.mark.parametrize("trim", [-30, 21])
def test_a_pattern_chips_rate_is_measured(rate, trim):
    sensor = Rig("lsm6ds3trc", chip={"trim": trim}, rate_hz=rate).sensor
    assert sensor.rate_hz == pytest.approx(rate * (1 + 0.0015 * trim), rel=0.0015)


@pytest.mark.parametrize("busy_ms", [0, 90, 700, 9000])
def test_work_that_is_done_meanwhile_does_not_spoil_the_rate(busy_ms):
    clock, calls = Clock(), []
    bus = Bus(Chip(clock, model="mpu6050", trim=20))
    sensor = open_sensor({}, CONFIG, 8, bus, clock, lambda: calls.append(clock.sleep_ms(busy_ms)))
    assert sensor.rate_hz == pytest.approx(103, rel=0.0015) and len(calls) == 1
    assert busy_ms > 90 or clock.ns < 0.26e9


def test_ranges_mean_what_they_say():
    for model, accels, gyros in [
        ("lsm6dsox", (2, 4, 8, 16, 16), (125, 250, 500, 1000, 2000)),
        ("lsm6dso32", (4, 8, 16, 32), (250,) * 4),
        ("ism330dhcx", (2,), (4000,)),
    ]:
        for ranges in zip(accels, gyros, strict=True):
            chip = Rig(model, accel_range_g=ranges[0], gyro_range_dps=ranges[1]).chip
            assert (chip.accel_range_g, chip.gyro_range_dps) == ranges


@pytest.mark.parametrize(
    "model, config, words",
    [
        ("lsm6dsox", {"rate_hz": 150}, "rate_hz.*150.*104, 208"),
        ("lsm6ds33", {"rate_hz": 3333}, "rate_hz.*1667$"),
        ("lsm6dsox", {"accel_range_g": 32}, "accel_range_g.*32.*2, 4, 8, 16"),
        ("lsm6dso32", {"accel_range_g": 2}, "accel_range_g.*4, 8, 16, 32"),
        ("lsm6dsox", {"gyro_range_dps": 4000}, "gyro_range_dps.*2000$"),
        ("lsm6dsox", {"channels": ["ax", "temp"]}, "channels.*'temp'"),
    ],
)
def test_what_a_chip_cannot_do_is_refused(model, config, words):
    with pytest.raises(ValueError, match=words):
        Rig(model, **config)


def test_a_missing_or_wrong_chip_is_named():
    with pytest.raises(
        SensorError, match="no sensor answers at 0x68 or 0x69 or 0x6A or 0x6B.*GPIO 4.*GPIO 5"
    ):
        Rig(board={"sda": 4, "scl": 5}, chip={"address": 0x20})
    with pytest.raises(SensorError, match="ID 0x69, so it is no LSM6DSOX"):
        Rig("lsm6ds33", board={"chip": "lsm6dsox"})
    assert Rig("ism330dhcx", board={}).sensor.chip == "ism330dhcx"


@pytest.mark.parametrize("rate, tone_hz", [(12.5, 39), (26, 49), (52, 49), (3333, 3100)])
def test_an_lsm6ds3_does_not_fold_what_its_own_filter_passes(rate, tone_hz):
    def hum(index, out, chip):
        out[2] = round(10000 * math.sin(2 * math.pi * tone_hz * index * chip.period_ps / 1e12))

    rig = Rig("lsm6ds3", chip={"source": hum}, channels=["az"], rate_hz=rate, bus=SpiBus)
    samples = []
    while len(samples) < 40:
        rig.clock.sleep_ms(int(1 + 8000 / rate))
        samples += rig.buffer[: rig.sensor.read(rig.buffer)]
    assert max(map(abs, samples)) < 1500


def test_read_takes_only_a_whole_block_of_int16():
    printed = run_micropython(f"""
import sys
from array import array
sys.path.append({str(ROOT / "tools")!r})
from onnorm.sensor import open_sensor
from onnorm_host.sim import Bus, Chip, Clock
clock = Clock()
sensor = open_sensor({{}}, {CONFIG!r}, 4, Bus(Chip(clock)), clock)
clock.sleep_ms(300)
good = array("h", bytes(48))
wrong = [bytearray(24), memoryview(bytearray(24)), bytes(48), [0] * 24, good[:23], array("h")]
for frames in [good] + wrong + [array(code, [0] * 24) for code in "bHif"] + [memoryview(good)]:
    clock.sleep_ms(100)
    try:
        print(sensor.read(frames))
    except (TypeError, ValueError):
        print("refused", any(frames))
""")
    assert printed.splitlines() == ["0", *["refused False"] * 10, "4"]
    sensor = Rig().run(100).sensor
    for frames in (bytearray(384), array("i", bytes(768)), np.zeros(192), np.zeros((192, 6), "h")):
        with pytest.raises(TypeError, match="array"):
            sensor.read(frames)
    frames = np.zeros(192, np.int16)
    assert sensor.read(frames) and frames[1] - frames[0] == 4 * 2473


@pytest.mark.parametrize("block", [0, -1, 2.5])
def test_a_block_is_a_whole_number_of_frames(block):
    with pytest.raises(ValueError, match="block is"):
        open_sensor({}, CONFIG, block)


def test_clipping_is_counted_by_channel():
    def source(index, out, chip):
        out[:] = [40000, 32000, -40000 * (index % 2), 0, -32000, 32764]

    sensor = Rig(chip={"source": source}, channels=["gz", "az", "ay", "ax", "gy"]).sensor
    buffer, total = array("h", bytes(320)), 0
    while total < 100:
        sensor.clock.sleep_ms(50)
        total += sensor.read(buffer)
    assert list(sensor.clipped) == [total, pytest.approx(total / 2, abs=1), 0, total, 0]


@pytest.mark.parametrize("model", EVERY_KIND)
@pytest.mark.parametrize(
    "fault, cause, counter",
    [
        (lambda rig: rig.clock.sleep_ms(9000), "FIFO overrun", 1),
        (lambda rig: rig.bus.inject("short", after=1), "bus error", 2),
        (lambda rig: (rig.chip.reset(), rig.clock.sleep_ms(120)), "sensor reset", 3),
        (lambda rig: rig.chip.unplug(700), "sensor missing", 4),
    ],
)
def test_a_gap_has_its_cause_and_length(model, fault, cause, counter):
    rig = Rig(model).run(500)
    fault(rig)
    [(named, missing, lost)] = rig.run(2000).gaps
    assert (named, rig.sensor.counts[0], rig.sensor.counts[counter]) == (cause, lost, 1)
    assert lost == pytest.approx(missing, abs=2) and rig.sensor.online


@pytest.mark.parametrize("fault", ["nack", "timeout", "short", "stuck"])
def test_a_failed_status_read_costs_no_frame(fault):
    rig = Rig().run(500)
    rig.bus.inject(fault)
    assert rig.run(500).gaps == [] and rig.frames > 95 and rig.sensor.counts[2] > 0


@pytest.mark.parametrize("model", EVERY_KIND)
def test_an_overrun_between_status_and_burst_is_noticed(model):
    rig = Rig(model).run(500)
    read = rig.bus.readfrom_mem_into

    def late(address, register, data):
        if register in (0x78, 0x3E, 0x74):
            rig.bus.readfrom_mem_into = read
            rig.clock.sleep_ms(8000)
        read(address, register, data)

    rig.bus.readfrom_mem_into = late
    assert [gap[0] for gap in rig.run(9000).gaps] == ["FIFO overrun"]


def test_a_fifo_that_stops_by_itself_is_set_up_again():
    rig = Rig().run(500)
    rig.chip.registers[0x09] = 0
    assert [gap[0] for gap in rig.run(1500).gaps] == ["sensor reset"]


def test_another_chip_is_not_read_at_the_old_rate():
    rig = Rig().run(100)
    rig.chip.trim = 9
    rig.chip.unplug(100)
    with pytest.raises(RuntimeError, match="another sensor"):
        rig.run(1000)


@pytest.mark.parametrize(
    "model, bus, rate",
    [(model, Bus, rate) for model in KINDS for rate in (104, 833)]
    + [("mpu6050", Bus, 500), ("mpu9250", Bus, 100)]
    + [(model, SpiBus, 416) for model in KINDS],
)
def test_no_storm_of_faults_shifts_an_axis_or_hides_a_loss(model, bus, rate):
    rng, rig = random.Random(rate), Rig(model, bus=bus, rate_hz=rate).run(100)
    for _ in range(300):
        if rng.random() < 0.05:
            rig.clock.sleep_ms(int(rng.uniform(0.9, 1.1) * 1000 * rig.sensor.depth / rate))
        rig.bus.inject(rng.choice(bus.FAULTS), rng.randrange(12), rng.choice([1, 1, 2, 3, 5]))
        rig.run(rng.choice([20, 100, 700]), pause=rng.randrange(1, 30))
    rig.bus.inject("reset", count=0)
    before = rig.run(1000).frames
    assert rig.run(1000).frames - before > 0.9 * rate and len(rig.gaps) > 30
    if bus is Bus:  # a loose MOSI can set the chip to another rate, which spoils the reckoning
        assert all(abs(lost - missing) <= 3 for _, missing, lost in rig.gaps)


@pytest.mark.parametrize(
    "model, bus", [(model, "Bus") for model in EVERY_KIND] + [(model, "SpiBus") for model in KINDS]
)
def test_reading_allocates_nothing_even_through_gaps(model, bus):
    printed = run_micropython(f"""
import sys, micropython
from array import array
sys.path.append({str(ROOT / "tools")!r})
from onnorm.sensor import open_sensor
from onnorm_host.sim import {bus}, Chip, Clock
def main():
    clock = Clock((1 << 30) - 2000)
    chip = Chip(clock, model={model!r})
    sensor = open_sensor({{}}, {CONFIG!r}, bus={bus}(chip), clock=clock)
    frames, total = array("h", bytes(384)), 0
    micropython.heap_lock()
    for step in range(400):
        if step == 200:
            chip.reset()
            clock.sleep_ms(100)
        clock.sleep_ms(9000 if step == 100 else 20)
        total += sensor.read(frames) + (sensor.due_ms() < 0)
    micropython.heap_unlock()
    print(total > 650, sensor.counts[1], sensor.counts[3])
main()
""")
    assert printed.split() == ["True", "1", "1"]


@pytest.mark.parametrize("model", LSM6DS)
def test_every_chip_gives_its_full_rate_over_spi(model):
    rate = 1667 if model in ("lsm6ds3", "lsm6ds33") else 6667
    rig = Rig(model, bus=SpiBus, rate_hz=rate).run(300)
    assert rig.gaps == [] and rig.frames > 0.27 * rate and list(rig.sensor.counts) == [0] * 5
    assert rig.sensor.address is None and not rig.chip.select(0x6A, True)  # I2C is off


@pytest.mark.parametrize("model", KINDS[:2])
@pytest.mark.parametrize("floating", [0, 0xFF])
@pytest.mark.parametrize("wire", ["sck", "mosi", "miso", "cs"])
def test_a_loose_spi_wire_is_noticed(model, wire, floating):
    def loosen(bus):
        bus.inject(wire, count=10**9)
        bus.floating = floating
        return bus

    with pytest.raises(
        SensorError, match="no sensor answers on SPI.*MISO to GPIO 16, CS to GPIO 17"
    ):
        Rig(model, {"miso": 16, "cs": 17}, loosen, bus=SpiBus)
    rig = Rig(model, bus=SpiBus).run(300)
    loosen(rig.bus)
    assert not rig.run(300).sensor.online and rig.sensor.counts[2]
    rig.bus.inject(wire, count=0)
    [(cause, missing, lost)] = rig.run(1000).gaps
    assert cause == "sensor missing" and lost == pytest.approx(missing, abs=2)


class BusIO:
    """`busio.I2C` over the simulated bus."""

    locked = False

    def __init__(self, bus):
        self.bus = bus

    def try_lock(self):
        assert not self.locked
        self.locked = True
        return True

    def unlock(self):
        self.locked = False

    def writeto(self, address, data, start=0, end=None):
        data = data[start:end]
        if data:
            self.bus.writeto_mem(address, data[0], data[1:])
        elif not self.bus.chip.select(address, False):
            raise OSError(19)

    def writeto_then_readfrom(self, address, out, into, out_start, out_end, in_start, in_end):
        [register] = out[out_start:out_end]
        self.bus.readfrom_mem_into(address, register, memoryview(into)[in_start:in_end])


@pytest.fixture
def busio(monkeypatch):
    """Makes the bus of a `BusIO`, and has the real Adafruit driver sleep on its clock."""
    import adafruit_lsm6ds
    from adafruit_lsm6ds import ism330dhcx

    from onnorm.sensor import circuitpython

    def make(bus):
        def sleep(seconds):
            bus.chip.clock.sleep_us(int(seconds * 1e6))

        for module in (adafruit_lsm6ds, ism330dhcx):
            monkeypatch.setattr(module, "sleep", sleep)
        monkeypatch.setattr(circuitpython, "time", SimpleNamespace(sleep=sleep))
        return circuitpython.AdafruitBus({}, BusIO(bus))

    return make


@pytest.mark.parametrize("address", [0x6A, 0x6B])
@pytest.mark.parametrize("model", LSM6DS)
def test_every_chip_by_way_of_adafruits_driver(busio, model, address):
    rig = Rig(model, wrap=busio, chip={"address": address}, accel_range_g=8).run(1000)
    assert rig.gaps == [] and rig.frames > 95
    assert (rig.chip.accel_range_g, rig.chip.gyro_range_dps) == (8, 2000)
    if model not in ("lsm6ds3trc", "lsm6ds3", "lsm6ds33"):
        assert rig.chip.registers[0x18] == 0xE2  # I3C off by bit 1, and Adafruit's bit 0 undone
    rig.chip.unplug(200)
    assert [gap[0] for gap in rig.run(1500).gaps] == ["sensor missing"]


def test_an_mpu6050_needs_no_driver_of_adafruits(busio, monkeypatch):
    monkeypatch.setitem(sys.modules, "adafruit_lsm6ds", None)
    assert Rig("mpu6050", wrap=busio).run(1000).frames > 95


@pytest.mark.parametrize("model", ["lsm6dsox", "lsm6dso32", "ism330dhcx", "lsm6ds3trc", "lsm6ds33"])
def test_adafruits_driver_alone_reads_the_simulated_sensor(busio, model):
    """The model is checked by a driver that is not ours."""
    chip = Chip(Clock(), model=model)
    i2c = busio(Bus(chip))._i2c
    driver = getattr(import_module(f"adafruit_lsm6ds.{model}"), model.upper())(i2c)
    assert driver.acceleration == pytest.approx((0.196, -0.343, 9.807), abs=0.7)
    assert driver.gyro == pytest.approx((0.007, -0.012, 0.003), abs=0.02)


def test_a_reset_that_never_ends_does_not_hang_adafruits_driver(busio):
    def stuck(bus):
        read = bus.chip.read
        bus.chip.read = lambda: read() | (bus.chip._pointer == 0x13)
        return busio(bus)

    with pytest.raises(SensorError, match="stopped answering"):
        Rig(wrap=stuck)


def test_a_missing_adafruit_driver_is_named(busio, monkeypatch):
    monkeypatch.setitem(sys.modules, "adafruit_lsm6ds.lsm6dsox", None)
    with pytest.raises(SensorError, match="circup install adafruit_lsm6ds"):
        Rig(wrap=busio)


@pytest.mark.parametrize("held", range(10))
def test_bus_recovery_frees_sda_and_ends_with_a_stop(held):
    """A chip that is cut off in a read holds SDA low for up to nine more clocks."""
    lines, seen = {"scl": 1, "sda": 1}, []

    def drive(line, level):
        clocks = sum(a[0] > b[0] for a, b in pairwise([(1, 0), *seen]))
        lines[line] = level
        seen.append((lines["scl"], lines["sda"] and clocks >= held))

    free_bus(lambda level: drive("scl", level), lambda level: drive("sda", level))
    assert seen[-2:] == [(1, 0), (1, 1)]
