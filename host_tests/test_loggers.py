"""One known motion, written as people's loggers write it, gives its known rows or a refusal."""

import json

import numpy as np
import pytest

from onnorm_host.batch import replay_files
from onnorm_host.errors import UserError
from onnorm_host.recording import table
from onnorm_host.recording.events import Gap
from onnorm_host.recording.options import FileOptions
from onnorm_host.recording.reader import Recording

MEANS, SPIN, G = [0.1, -0.2, 0.97], [1.0, -2.0, 3.0], 9.80665
XYZ = ["ax", "ay", "az"]
CONFIG = {"channels": XYZ, "rate_hz": 100, "window": 100, "hop": 100, "scale": "none"}
CONFIG["features"] = ["mean", "5Hz"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def motion(seconds):
    """In g: gravity, and 0.2 g at 5 Hz on x."""
    return MEANS + np.outer(np.sin(2 * np.pi * 5 * np.asarray(seconds)), [0.2, 0, 0])


def log(row, head="", scale=1, rate=100, frames=range(300), foot=""):
    """`row` is a format of x, y, z, and of the time as i, ms, s or day."""
    lines = []
    for i, (x, y, z) in zip(frames, motion(np.array(frames) / rate) * scale, strict=True):
        s = i / rate
        day = 86399 + s  # midnight passes
        day = f"{day // 3600 % 24:02.0f}:{day // 60 % 60:02.0f}:{day % 60:06.3f}"
        lines.append(row.format(x=x, y=y, z=z, i=i, ms=round(1000 * s), s=s, day=day) + "\n")
    return head + "".join(lines) + foot


def opened(text, config=CONFIG, **options):
    with open("f.txt", "w") as file:
        file.write(text)
    return Recording("f.txt", config, FileOptions(**options))


def assert_true_rows(text, count=3, config=CONFIG, tone=0.01, **options):
    opened(text, config, **options)
    rows = replay_files(["f.txt"], config, FileOptions(**options))
    assert len(rows) == count
    np.testing.assert_allclose(rows[[f"{c}_mean" for c in XYZ]], [MEANS] * count, atol=0.002)
    np.testing.assert_allclose(rows["ax_5Hz"], 0.2, rtol=tone)
    return rows


ROW, NAMED = "{x:.4f},{y:.4f},{z:.4f}", "ax (g),ay (g),az (g)"
SPACED, WHOLE = ROW.replace(",", " "), ROW.replace(".4f", ".0f")
IN_G, IN_ORDER = {"units": "g"}, {"units": "g", "columns": "ax,ay,az"}
EDGE = {"interval_ms": 10, "sensors": [{"name": f"acc{c}", "units": "m/s2"} for c in "XYZ"]}
EDGE["values"] = (motion(np.arange(300) / 100) * G).round(3).tolist()

READ = {
    "percent": (log("{i} " + SPACED + " 3.3", "% log 1\n% N AccX AccY AccZ V\n"), IN_G),
    "footer": (log("{i} " + SPACED, "% N ax ay az\n", foot="\n% Mean : 1 2\n// 3 rows\n"), IN_G),
    "monitor": (log("{day} -> " + ROW), IN_ORDER),
    "monitor, named": (
        log("{day} -> " + ROW, "23:59:58.100 -> \n23:59:58.200 -> aX,aY,aZ\n"),
        IN_G,
    ),
    "monitor, millis": (log("{day} -> {ms}," + ROW), IN_G | {"columns": "time,ax,ay,az"}),
    "plotter": (log("ax:{x:.4f},ay:{y:.4f},az:{z:.4f}", "Started\n"), IN_G),
    "plotter, spaces": (log("Z: {z:.4f}  X: {x:.4f}\tY = {y:.4f} "), IN_G),
    "both": (log("{day} -> ax:{x:.4f}, ay:{y:.4f}, az:{z:.4f}"), IN_G),
    "json": (json.dumps({"protected": {}, "payload": EDGE}), {}),
    "json, indented": (json.dumps({"payload": EDGE}, indent=2), {}),
    "line ends": (log("1,Walk,{ms}," + ROW + ";"), IN_G | {"columns": "_,label,time,ax,ay,az"}),
    "units row": (
        log(
            "{ms};{x:.3f};{y:.3f};{z:.3f};",
            '"sep=;"\nU_Time_C;P;Q;R;\nms' + ";m/(s^2)" * 3 + "\n",
            G,
        ),
        {"columns": "P,Q,R"},
    ),
    "two times": (log("03/02/2021 {day},{ms}," + ROW, f"Date,HostTime (ms),{NAMED}\n"), {}),
    "any date": (log("31.01.2024 {day}," + ROW, f"When,{NAMED}\n"), {}),
    "unnamed text": (log(ROW + ",,WALK", f"Feature,Acc\n{NAMED},\n"), {}),
    "unnamed number": (log(ROW + ",21.5", NAMED + "\n"), {}),
    "short names": (log(ROW, "AcX,AcY,AcZ\n"), IN_G),
    "described": (log(ROW, "time,ax,ay,az\n"), IN_ORDER),
    "counts": (log(WHOLE, "ax,ay,az\n", 1 / 0.488e-3), {}),
    "count in mg": (log(WHOLE, "ax,ay,az\n", 1 / 0.061e-3), {"units": "0.061mg"}),
    "counts to a g": (log(WHOLE, "X [LSB],Y [LSB],Z [LSB]\n", 4096), {"units": "1/4096 g"}),
    "whole mg": (log(WHOLE, "ax,ay,az\n", 1000), {"units": "mg"}),
    "a filter's hz": (log(ROW, f"# sample rate: 100 Hz, low-pass 20 Hz\n{NAMED}\n"), {}),
}


@pytest.mark.parametrize("name", READ)
def test_logs_that_read(name):
    text, options = READ[name]
    assert_true_rows(text, **options)


AT_50_HZ = {
    "prefix": log("{ms}000," + ROW, f"host_time_us,{NAMED}\n", rate=50),
    "date and time": log("02/03/2021,{day}," + ROW, f"rtcDate,rtcTime,{NAMED}\n", rate=50),
    "uptime": log("{ms},7," + ROW, f"uptime_ms,loop_time_us,{NAMED}\n", rate=50),
    "title": log(ROW, f"// Sample rate: 50.0Hz\n{NAMED}\n", rate=50),
    "title in cells": log(
        ROW, f"Sampling frequency (kHz),0.05\nBaud rate,9600\n{NAMED}\n", rate=50
    ),
    "dt": log("0.02," + ROW, f"dt (s),{NAMED}\n", rate=50),
    "interval": log(ROW + ",20000", f"{NAMED},Interval_us\n", rate=50),
    "period": log(ROW, f"Sample interval = 20 ms\n{NAMED}\n", rate=50),
    "column": log(ROW + ",50.00", f"{NAMED},rate_hz\n", rate=50),
    "monitor": log("{day} -> " + ROW, f"23:59:58.200 -> {NAMED}\n", rate=50),
}


@pytest.mark.parametrize("name", AT_50_HZ)
def test_a_rate_in_the_file_is_never_overlooked(name):
    with pytest.raises(UserError, match="is at 50 Hz, but the config is for 100 Hz"):
        opened(AT_50_HZ[name])
    assert_true_rows(AT_50_HZ[name], 6, resample=True)


@pytest.mark.parametrize(
    "text, options, cause",
    [
        (log(WHOLE, "ax,ay,az\n", 16384), {}, "gravity reads 8 g.*--units"),
        (log(WHOLE, "ax,ay,az\n", 4096), {}, "gravity reads 2 g"),
        (log(WHOLE, "ax,ay,az\n", 1000), {}, "gravity reads 0.49 g"),
        (log(WHOLE, "", 64), IN_ORDER | {"units": "counts"}, r"1 g is about 6\d counts here"),
        (log(WHOLE, "1e9,1e9,1e9\n", 64), IN_ORDER | {"units": "1/64g"}, "line 1 holds no samples"),
        (log("{s}," + ROW, f"time (s),Temp,{NAMED}\n"), {}, "5 names.*but 4 cells"),
        (log(ROW, NAMED + "\n").replace(".", ","), {}, "3 names.*6 cells.*decimals"),
        (log("{i}," + ROW, NAMED + "\n"), {}, "3 names.*4 cells.*their numbers"),
        (log("{ms}," + ROW, NAMED + "\n"), {}, "3 names.*4 cells.*or times"),
        (log(ROW + ",7,", f"Temp,{NAMED},Q,\n"), {}, "5 names.*but 4 cells"),
        (log(f"{ROW},0.1,0.1,0.1", "gFx,gFy,gFz,ax,ay,az\n"), {"units": "m/s2"}, "two sets"),
        (log(ROW, f"Wrist at 25Hz\n{NAMED}\n"), {}, "mentions 25 Hz.*--rate"),
        (log(ROW, NAMED + "\n", foot="#0.1,0.2,0.3\n"), {}, "line 302.*not a number"),
        (log("ax:{x},ay:{y},az:{z}", foot="ay:1,ax:2,az:3\n"), IN_G, "line 301"),
        ('{"values": [[1, 2, 3]]}', {}, "not JSON with a payload"),
        (log(ROW), IN_ORDER | {"units": "0g"}, "not understood"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_logs_that_are_refused(text, options, cause):
    with pytest.raises(UserError, match=cause):
        list(opened(text, **options))


def test_a_frequency_near_the_configs_rate_is_the_files():
    assert opened(log(ROW, f"Wrist, 96 Hz, notch at 50 Hz\n{NAMED}\n")).rate_hz == 96


def test_one_column_is_not_weighed():
    (counts,) = opened("value\n" + "100\n" * 50, {"channels": ["ax"]}, units="counts").counts()
    assert counts.tolist() == [[100]] * 50


def test_a_file_that_is_not_text_is_called_so(tmp_path):
    (tmp_path / "f.wav").write_bytes(b"RIFF\xf0\x06\0\0WAVE")
    with pytest.raises(UserError, match="not a text table"):
        Recording("f.wav")


def test_foreign_counts_are_caught_whichever_channels_are_wanted():
    with pytest.raises(UserError, match="gravity reads 8 g"):
        opened(log(WHOLE + ",131", "ax,ay,az,gx\n", 16384), {"channels": ["gx"]})


@pytest.mark.parametrize("size", [5, 300, 9000])
def test_counts_without_gravity_still_read(size):
    counts = np.random.default_rng(size).integers(-size, size, (300, 3))
    text = "ax,ay,az\n" + "".join("{},{},{}\n".format(*row) for row in counts)
    assert np.array_equal(next(opened(text).counts()), counts)


@pytest.mark.parametrize("label", ["#2 run", "# 2", "% effort", "//"])
@pytest.mark.parametrize("marked", [range(100, 200), range(100), range(300)])
@pytest.mark.parametrize("head", [f"label,{NAMED}\n", ""])
def test_a_comment_mark_swallows_no_row(label, marked, head):
    lines = log(ROW).splitlines(True)
    text = "".join(f"{label if i in marked else 'walk'},{line}" for i, line in enumerate(lines))
    rows = assert_true_rows(f"# notes\n{head}{text}", units="g", columns="label,ax,ay,az")
    assert rows["label"].to_list() == [label if i in marked else "walk" for i in (99, 199, 299)]


def test_files_without_times_are_joined_line_by_line(tmp_path):
    spin = "{:.6f} {:.6f} {:.6f}\n".format(*np.radians(SPIN))
    six = CONFIG | {"channels": [*XYZ, "gx", "gy", "gz"]}
    options = {"gyro": "g.txt", "columns": "ax,ay,az", "units": "g,rad/s", "rate": 100}
    (tmp_path / "g.txt").write_text(spin * 300)
    rows = assert_true_rows(log(SPACED), config=six, **options)
    np.testing.assert_allclose(rows["gx_mean", "gy_mean", "gz_mean"], [SPIN] * 3, atol=0.035)
    (tmp_path / "g.txt").write_text(spin * 299)
    with pytest.raises(UserError, match="300 and 299 rows"):
        opened(log(SPACED), six, **options)


def test_files_stamped_in_bursts_are_joined_frame_by_frame(tmp_path):
    def arrivals(name, burst):
        rows = (f"{(i // burst + 1) * burst * 10},{10 * i}\n" for i in range(600))
        return f"time_ms,{name}\n" + "".join(rows)

    (tmp_path / "g.txt").write_text(arrivals("gx", 10))
    recording = opened(arrivals("ax", 4), {"channels": ["ax", "gx"]}, gyro="g.txt")
    counts = np.vstack(list(recording.counts()))
    assert len(counts) >= 598 and np.array_equal(counts[:, 0], counts[:, 1])


@pytest.mark.parametrize("block", [3000, table.BLOCK])
@pytest.mark.parametrize("rate", [250, 833])
def test_a_faster_gyro_file_does_not_alias(tmp_path, monkeypatch, block, rate):
    monkeypatch.setattr(table, "BLOCK", block)
    s = np.r_[0 : 4 * rate, 5 * rate : 9 * rate] / rate
    spin = 1000 * np.sin(2 * np.pi * 3 * s) + 1000 * np.sin(2 * np.pi * 95 * s)  # 95 would read 5
    rows = (f"{at:.6f},{value:.0f}\n" for at, value in zip(s, spin, strict=True))
    (tmp_path / "g.txt").write_text("time_s,gx\n" + "".join(rows))
    text = log("{ms},{i}", "time_ms,ax\n", frames=range(900))
    frames, found = np.vstack(
        list(opened(text, {"channels": ["ax", "gx"]}, gyro="g.txt").counts())
    ).T
    assert frames.tolist() == [*range(400), *range(500, 900)]
    inner = abs(frames % 500 - 200) < 170
    np.testing.assert_allclose(found[inner], 1000 * np.sin(0.06 * np.pi * frames[inner]), atol=10)


@pytest.mark.parametrize("name", ["Zeit", "host_t", "t0"])
def test_a_clock_of_any_name_gives_the_rate(name):
    text = log("{i},{s:.3f}," + ROW, f"n,{name},{NAMED}\n", rate=50)
    with pytest.raises(UserError, match="50 Hz in s"):
        opened(text)
    assert_true_rows(text, 6, time_unit="s", resample=True, tone=0.02)
    assert opened("Sample rate: 101 Hz\n" + text).rate_hz == 101
    assert opened(text, rate=99).rate_hz == 99


@pytest.mark.parametrize("stamp", ["59:{s:04.1f}", "10:00:{s:02.0f}:{ms}"])
def test_a_clock_that_cannot_be_read_is_not_passed_over(stamp):
    text = log(stamp + "," + ROW, f"when,{NAMED}\n")
    with pytest.raises(UserError, match="'when' holds .* not a time"):
        opened(text)
    assert_true_rows(text, rate=100)


@pytest.mark.parametrize(
    "title",
    [
        "fs=80",
        "Frequency: 80",
        "80 SPS",
        "80 samples per second",
        "dt = 0.0125 s",
        "interval: 12.5 ms",
    ]
    + ["sampling period (ms): 12.5", "0.08 kSPS"],
)
def test_a_title_in_other_words_is_not_passed_over(title):
    with pytest.raises(UserError, match=" 80 Hz"):
        opened(log(ROW, f"# {title}\n{NAMED}\n"))


def test_a_rate_with_a_doubtful_comma_is_asked_for():
    with pytest.raises(UserError, match="1.6 and 1600 Hz"):
        opened(log(ROW, f"# Sample rate: 1,600 Hz\n{NAMED}\n"), resample=True)


def test_a_numbered_label_is_no_note():
    lines = enumerate(log(ROW).splitlines(True))
    text = "".join(f"{'#2: run' if i // 100 == 1 else 'walk'},{line}" for i, line in lines)
    assert assert_true_rows(f"label,{NAMED}\n{text}")["label"][1] == "#2: run"


def stamped(ms, rate):
    """The gaps that stamps show, as (row, frames lost), and the rate."""
    text = "time_ms,ax\n" + "".join(f"{stamp},0\n" for stamp in ms)
    recording = opened(text, {"channels": ["ax"], "rate_hz": rate})
    gaps, row = [], 0
    for item in recording:
        gaps += [(row, item.lost)] if isinstance(item, Gap) else []
        row += len(item) if isinstance(item, np.ndarray) else 0
    return gaps, recording.rate_hz


@pytest.mark.parametrize("seed", range(12))
def test_regular_stamps_show_every_missing_frame(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(table, "BLOCK", [3000, table.BLOCK][seed % 2])
    rate, share = rng.choice([26, 60, 104, 300, 416, 1000]), rng.choice([0.002, 0.05, 0.3])
    frames = np.flatnonzero(rng.random(2000) > share)
    jitter = rng.uniform(0, 0.2, len(frames)) * (rate < 200)
    gaps, found = stamped(((frames + jitter) * 1000 / rate + 1e-9).astype(int), rate)
    steps = np.diff(frames)
    assert gaps == [(i + 1, steps[i] - 1) for i in np.flatnonzero(steps > 1)]
    assert found == pytest.approx(rate, rel=0.01)


FRAMES = np.arange(3000)
UNEVEN = {
    "bursts of 4": (FRAMES // 4 * 40 + FRAMES % 4, 100),
    "bursts of 32": (FRAMES // 32 * 320 + FRAMES % 32 / 50, 100),
    "late bursts": (FRAMES // 8 * 80 + np.sin(FRAMES // 8) * 30, 100),
    "whole seconds": ((FRAMES + 30) // 100 * 1000, 100),
    "a 64 Hz timer": (FRAMES * 10 // 15.625 * 15.625, 100),
    "833 Hz in ms": (FRAMES * 1000 // 833, 833),
    "970 Hz in ms": (FRAMES * 1000 // 970, 970),
    "1667 Hz in ms": (FRAMES * 1000 // 1667, 1667),
    "stalls": (np.maximum(FRAMES, FRAMES // 700 * 700 + 90 * (FRAMES > 699)) * 10, 100),
    "swapped rows": (np.where(FRAMES // 2 == 70, FRAMES ^ 1, FRAMES) * 10, 100),
}


@pytest.mark.parametrize("name", UNEVEN)
def test_late_or_coarse_stamps_show_only_true_holes(name):
    ms, rate = UNEVEN[name]
    assert stamped(ms, rate) == ([], pytest.approx(rate, rel=0.002))
    (gap,), _ = stamped(ms + (FRAMES >= 1280) * 640_000 // rate, rate)
    assert gap == (1280, pytest.approx(640, rel=0.15))


@pytest.mark.parametrize("name", ["dt", "delta_t", "interval", "deltaTime [ms]"])
@pytest.mark.parametrize("first", [0, 5000])
def test_intervals_are_a_clock(name, first, monkeypatch):
    monkeypatch.setattr(table, "BLOCK", 2000)
    frames = np.delete(np.arange(303), [200, 201, 202])
    steps = [first, *np.diff(frames * 1000 // 95)]
    lines = log(ROW, rate=95, frames=frames).splitlines(True)
    text = f"{name},{NAMED}\n" + "".join(map("{},{}".format, steps, lines))
    recording = opened(text)
    assert recording.rate_hz == pytest.approx(95, rel=0.001)
    assert [item.lost for item in recording if isinstance(item, Gap)] == [3]


def test_stamps_win_over_intervals_and_may_bear_their_name():
    assert opened(log("3,{ms}," + ROW, f"dt_ms,time_ms,{NAMED}\n")).rate_hz == 100
    assert opened(log("{ms}," + ROW, f"delta_t,{NAMED}\n")).rate_hz == 100
    assert opened(log("10.5," + ROW), units="g", columns="dt,ax,ay,az").rate_hz == 95.238


@pytest.mark.parametrize(
    "share, stamp, block", [(0.01, "{ms},", 1 << 21), (0.05, "{day},", 2000), (1, "{ms},", 2000)]
)
def test_rows_logged_twice_count_once(share, stamp, block, monkeypatch, capsys):
    monkeypatch.setattr(table, "BLOCK", block)
    frames = np.repeat(range(300), 1 + (np.random.default_rng(1).random(300) < share))
    clean = assert_true_rows(log(stamp + ROW, f"time,{NAMED}\n"))
    assert assert_true_rows(log(stamp + ROW, f"time,{NAMED}\n", frames=frames)).equals(clean)
    assert "repeats the row before" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [1100, 1667, 6667])
@pytest.mark.parametrize("noise", [0, 0.3, 5])
def test_a_quiet_sensor_under_coarse_stamps_keeps_every_row(rate, noise):
    counts = np.random.default_rng(rate).normal(0, noise, 3000).round().astype(int)
    text = "time_ms,ax\n" + "".join(map("{},{}\n".format, FRAMES * 1000 // rate, counts))
    recording = opened(text, {"channels": ["ax"], "rate_hz": rate})
    assert np.vstack(list(recording.counts()))[:, 0].tolist() == counts.tolist()


@pytest.mark.parametrize("firsts", [[0], [1], [7], [1, 0], range(256), [21.5, 21.6, 21.4]])
@pytest.mark.parametrize("head, row", [(NAMED, ROW), (f"V,{NAMED}", "3.3," + ROW)])
def test_an_unnamed_first_cell_shifts_no_column(firsts, head, row):
    lines = enumerate(log(row).splitlines(True))
    text = "".join(f"{firsts[i % len(firsts)]},{line}" for i, line in lines)
    for header, options in ((head + "\n", {}), (head + "\n", IN_ORDER), ("", IN_ORDER)):
        with pytest.raises(UserError, match="--columns"):
            opened(header + text, **options)
    columns = "_," * (head.count(",") - 1) + "ax,ay,az"
    assert_true_rows(f"{head}\n{text}", units="g", columns=columns)


def test_columns_that_miss_gravity_by_one_are_refused():
    with pytest.raises(UserError, match="reads 7 g, but 1 g one column to the right"):
        opened(log("7," + ROW), units="g", columns="ax,ay,az,_")
    assert_true_rows(log("7," + ROW), units="g", columns="_,ax,ay,az")


def test_one_channel_that_now_and_then_matches_in_a_burst_keeps_every_row():
    counts = np.where(FRAMES % 40 == 1, FRAMES - 1, FRAMES)
    text = "time_ms,ax\n" + "".join(map("{},{}\n".format, FRAMES // 4 * 40, counts))
    recording = opened(text, {"channels": ["ax"], "rate_hz": 100})
    assert sum(map(len, recording.counts())) == 3000


def test_lost_frames_give_no_row_unless_they_are_bridged(capsys):
    frames = [i for i in range(400) if i % 7 != 3 and i % 11 not in (5, 6)]
    text = log("{s:.6f}," + ROW, f"time (s),{NAMED}\n", rate=60, frames=frames)
    config = CONFIG | {"rate_hz": 60, "window": 120, "hop": 120}
    with pytest.raises(UserError, match="gives no row.*gaps.*--resample"):
        assert_true_rows(text, config=config)
    assert_true_rows(text, config=config, tone=0.03, resample=True)
    assert f"lost: {400 - len(frames)}; --resample has interpolated" in capsys.readouterr().err


@pytest.mark.parametrize("rates", [(50, 150), (100, 130), (130, 100), (90, 110), (100, 200)])
@pytest.mark.parametrize("resample", [False, True])
def test_two_rates_are_refused_or_followed(rates, resample):
    seconds = np.r_[0 : 3 : 1 / rates[0], 3 : 6 : 1 / rates[1]]
    rows = np.column_stack([seconds, motion(seconds)])
    text = f"time (s),{NAMED}\n" + "".join("{:.5f},{},{},{}\n".format(*row) for row in rows)
    if resample and rates[1] % rates[0] == 0:
        assert_true_rows(text, 6, resample=True)
    else:
        with pytest.raises(UserError, match="rate changes|but the config is for"):
            assert_true_rows(text, resample=resample)
