"""The MPU6050 and its variants. test_sensor.py puts them through the faults of every chip."""

import pytest

from onnorm.sensor import SensorError
from onnorm_host.sim import Bus, Chip, Clock
from sensor_support import Rig

MODELS = ["mpu6050", "mpu6500", "mpu9250"]


def first_frame(rig):
    while not rig.sensor.read(rig.buffer):
        rig.clock.sleep_ms(20)
    return rig.buffer[: len(rig.axes)].tolist()


@pytest.mark.parametrize("address", [0x68, 0x69])
@pytest.mark.parametrize("model", MODELS)
def test_every_chip_is_found_and_gives_every_frame(model, address):
    rig = Rig(model, board={}, chip={"address": address}).run(2000)
    assert (rig.sensor.chip, rig.sensor.address, rig.gaps) == (model, address, [])
    assert 195 <= rig.frames <= 200 and list(rig.sensor.counts) == [0] * 5


@pytest.mark.parametrize("identity", [0x70, 0x72, 0x73, 0x74, 0x75, 0x78, 0x98])
def test_a_module_sold_as_an_mpu6050_may_carry_another_chip(identity):
    rig = Rig("mpu6500", board={"chip": "mpu6050"}, chip={"identity": identity}).run(500)
    assert rig.frames > 45 and rig.chip.bandwidth_hz == 41
    rig.clock.sleep_ms(600)  # past its smaller FIFO, but not an MPU6050's
    assert [gap[0] for gap in rig.run(500).gaps] == ["FIFO overrun"]


def test_what_another_program_has_set_is_reset():
    def used(bus):
        for register, value in [(0x6B, 0), (0x1B, 0xE0), (0x14, 99)]:  # a self-test, and an offset
            bus.writeto_mem(0x68, register, bytes([value]))
        return bus

    rig = Rig("mpu6050", wrap=used).run(200)
    assert rig.frames > 15 and rig.chip.registers[0x14] == 0


def test_a_stranger_at_its_address_is_left_alone():
    with pytest.raises(SensorError, match="0x68 has ID 0x19, so it is no known sensor"):
        Rig("mpu6050", board={}, chip={"identity": 0x19})
    with pytest.raises(SensorError, match="0x68 has ID 0x68, so it is no LSM6DSOX"):
        Rig("mpu6050", board={"chip": "lsm6dsox"})


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize(
    "asked, divisor", [(10, 100), (26, 38), (104, 10), (208, 5), (500, 2), (950, 1)]
)
def test_the_rate_is_timed_and_the_filter_suits_it(model, asked, divisor):
    step = 1000 / divisor
    rig = Rig(model, rate_hz=asked, chip={"trim": -13}).run(1000)
    assert rig.sensor.rate_hz == pytest.approx(step * (1 - 13 * 0.0015), rel=0.0015)
    assert step / 4.5 <= rig.chip.bandwidth_hz <= step / 2
    assert rig.gaps == [] and rig.frames == pytest.approx(rig.sensor.rate_hz, abs=3 + step * 0.05)


@pytest.mark.parametrize(
    "config, words",
    [
        ({"rate_hz": 833}, "rate_hz: the MPU6050 cannot do 833.*500, 1000$"),
        ({"rate_hz": 5}, "rate_hz.*use one of 10, "),
        ({"accel_range_g": 32}, "accel_range_g.*16$"),
        ({"gyro_range_dps": 4000}, "gyro_range_dps.*2000$"),
    ],
)
def test_what_it_cannot_do_is_refused(config, words):
    with pytest.raises(ValueError, match=words):
        Rig("mpu6050", **config)


@pytest.mark.parametrize("g, dps", [(2, 125), (2, 250), (4, 500), (8, 1000), (16, 2000)])
def test_the_same_motion_gives_an_lsm6ds_s_counts(g, dps):
    def motion(index, out, chip):
        out[:3] = [round(mg / 0.0305 / chip.accel_range_g) for mg in (-1900, 3, 1000)]
        out[3:] = [round(turn / 0.035e-3 / chip.gyro_range_dps) for turn in (-140, 0.5, 90)]

    frames = [
        first_frame(Rig(model, chip={"source": motion}, accel_range_g=g, gyro_range_dps=dps))
        for model in ("mpu6050", "lsm6dsox")
    ]
    assert frames[0] == pytest.approx(frames[1], abs=2)


def test_clipping_shows_though_the_gyros_full_scale_is_fewer_counts():
    def motion(index, out, chip):
        out[:] = [40000, 32000, -40000, 29000, 28000, -29000]

    rig = Rig("mpu6050", chip={"source": motion})
    assert first_frame(rig) == pytest.approx([32767, 32000, -32768, 32767, 28000, -32768], abs=1)
    assert [bool(count) for count in rig.sensor.clipped] == [1, 0, 1, 1, 0, 1]


def test_a_byte_too_many_from_the_fifo_shifts_no_axis():
    rig = Rig("mpu6050").run(300)
    rig.bus.readfrom_mem_into(0x68, 0x74, bytearray(1))
    assert [gap[0] for gap in rig.run(300).gaps] == ["bus error"]


def test_the_fifo_may_start_at_any_moment_of_a_sample():
    for delay in range(0, 1000, 20):
        rig = Rig("mpu6500", rate_hz=1000, channels=["az", "gz"])
        rig.clock.sleep_us(delay)
        assert rig.run(50).frames > 15 and list(rig.sensor.counts) == [0] * 5


def test_the_model_is_as_the_register_map_says():
    """Asleep at first; 16,384 counts a g and 131 a °/s; and an overflow that shifts the axes."""

    def motion(index, out, chip):
        out[:] = [0, 0, round(1000 / 0.061), round(10_000 / 8.75), 0, 0]

    clock = Clock()
    bus = Bus(Chip(clock, motion, "mpu6050"))

    def words(register, count):
        data = bytearray(2 * count)
        bus.readfrom_mem_into(0x68, register, data)
        return [int.from_bytes(data[at : at + 2], signed=True) for at in range(0, len(data), 2)]

    clock.sleep_ms(200)
    assert words(0x3B, 3) == [0, 0, 0]
    for register, value in [(0x6B, 1), (0x1A, 3), (0x19, 9), (0x23, 0x78)]:
        bus.writeto_mem(0x68, register, bytes([value]))
    clock.sleep_ms(105)
    bus.writeto_mem(0x68, 0x6A, b"\x40")
    clock.sleep_ms(10)
    assert words(0x72, 1) == [12] and words(0x74, 6) == [0, 0, 16384, 1311, 0, 0]
    clock.sleep_ms(1000)
    assert words(0x72, 1) == [1024] and words(0x74, 6) == [0, 0, 0, 0, 16384, 1311]
