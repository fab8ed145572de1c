"""Recordings from other programs."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from onnorm_host.errors import UserError
from onnorm_host.recording import table
from onnorm_host.recording.events import Gap, Label
from onnorm_host.recording.options import FileOptions
from onnorm_host.recording.reader import Recording
from support import real_data

XYZ = {"channels": ["ax", "ay", "az"]}
ONE = {"channels": ["ax"]}
G, DPS = 1 / 0.488e-3, 1 / 0.07  # counts
SI = np.repeat([G / 9.80665, np.degrees(DPS)], 3)


@pytest.fixture
def read(tmp_path):
    """Reads text as a recording. `read.told`, `.items` and `.rate` hold the rest."""

    def read(text, config=XYZ, **options):
        (tmp_path / "f.csv").write_bytes(text.encode())
        read.told = []
        recording = Recording(
            tmp_path / "f.csv", config, FileOptions(**options), tell=read.told.append
        )
        read.items, read.rate = list(recording), recording.rate_hz
        return np.vstack([item for item in read.items if isinstance(item, np.ndarray)])

    return read


def csv_of(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


BODY = "0.5,-1.25,2\n0,0.125,-3.5\n"
HEAD = "ax (g),ay (g),az (g)\n"


@pytest.mark.parametrize(
    "text, options",
    [
        (HEAD + BODY, {}),
        ("\ufeff" + (HEAD + BODY).replace("\n", "\r\n"), {}),
        ((HEAD + BODY).replace("\n", "\r").rstrip(), {}),
        ((HEAD + BODY).replace(",", ";").replace(".", ","), {}),
        ((HEAD + BODY).replace(",", " \t "), {}),
        ((HEAD + BODY).replace(",", "   "), {}),
        ((HEAD + BODY).replace("\n", ",\n").replace("-", "−") + ",,,\n\n", {}),
        (HEAD + '"0,5", "-1,25", "2"\n \n"0","0,125","-3,5"\n', {}),
        ("Accelerometer X test\nRate,100\n\n" + HEAD + BODY, {}),
        ("Run 7,,\nRate,100,\nOffsets,1,2\n" + HEAD + BODY, {}),
        ("accX,accY,accZ\n[g],[g],[g]\n" + BODY, {}),
        (HEAD + "-,-,-\n" + BODY, {}),
        (HEAD + "g,g,g\n" + BODY, {}),
        (HEAD[:-1] + ",T [degC]\n0.5,-1.25,2,21.5\n0,0.125,-3.5,21.25\n", {}),
        (HEAD[:-1] + ",temperature\n0.5,-1.25,2,21\n0,0.125,-3.5,\n", {}),
        ("# " + HEAD + BODY, {}),
        ("z_acc_g,Accelerometer Y (g),A_X [mg]\n2,-1.25,5e2\n-3.5,.125,+0\n", {}),
        (HEAD[:-1] + ',note\n0.5,-1.25,2,"a\nb"\n# why\n0,0.125,-3.5,\n', {}),
        ("X,Y,Z\n" + BODY, {"units": "g"}),
        ("p,q,r\n" + BODY, {"units": "g", "columns": "ax,ay,az"}),
        ("r,n,p 1,q\n2,7,0.5,-1.25\n-3.5,7,0,0.125\n", {"units": "g", "columns": "p 1, q, R"}),
        ("az,ax,ay\n2,0.5,-1.25\n-3.5,0,0.125\n", {"units": "g", "columns": "ax,ay,az"}),
        ("0,1,2\n" + BODY, {"units": "g", "columns": "ax,ay,az"}),
        ("A title\n" + BODY, {"units": "g", "columns": "ax,ay,az"}),
        ("9,0.5,-1.25,2\n9,0,0.125,-3.5\n", {"units": "g", "columns": "_,ax,ay,az"}),
    ],
)
def test_ways_to_write_one_table(read, text, options):
    expected = np.rint(np.array([[0.5, -1.25, 2], [0, 0.125, -3.5]]) * G)
    assert read(text, **options).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "text, options, cause",
    [
        (HEAD + BODY + "1,,3\n", {}, r"f.csv, line 4: 'ay \(g\)' is empty"),
        (HEAD + BODY + "1,2", {}, "line 4: there are fewer cells"),
        ("ax ay az t\n1 2 3 20\n1 3 20\n1 2 3 20\n", {}, "line 3: there are fewer cells"),
        ("ax,ay,az,class\n1,2,3,7\n1,2,3,7\n1,3,7\n", {}, "line 4: there are fewer cells"),
        (HEAD + "n/a,2,3\n" + BODY, {}, "line 2.*'n/a'"),
        (HEAD + BODY + "#N/A,2,3\n", {}, "line 4.*#N/A"),
        (HEAD + BODY + "\n# x\n1,nan,3\n", {}, "line 6.*'nan'"),
        (HEAD + BODY + "1,2,3,4\n", {}, "line 4: there are more cells"),
        (HEAD + BODY + '1,"2,3\n' + BODY, {}, "line 4"),
        (HEAD + BODY + HEAD + BODY, {}, "line 4.*not a number"),
        (BODY + HEAD + BODY, {"columns": "ax,ay,az", "units": "g"}, "line 3.*not a number"),
        ("x,y,3\n" + BODY, {"columns": "ax,ay,az", "units": "g"}, "line 1.*not a number"),
        ("ax,ay,az\n1,2,3\n1,2.5,3\n", {}, "line 3.*--units"),
        ("accX,accY,accZ\n1,2,3\n", {}, "--units"),
        ("ax;ay;az\n1,028;2;3\n", {"units": "mg"}, "thousands"),
        (HEAD + BODY, {"units": "mg"}, "is in g, but --units says mg"),
        (HEAD + "mg,mg,mg\n" + BODY, {}, "--units"),
        (HEAD + BODY, {"units": "feet"}, "not understood"),
        (HEAD + BODY, {"resample": True}, "--rate"),
        (HEAD + BODY, {"rate": 50}, "50 Hz.*104 Hz.*--resample"),
        ("X (µT),Y (µT),Z (µT)\n" + BODY, {"units": "g"}, "no column for ax"),
        ("ax,accX,ay,az\n1,1,2,3\n", {}, "could both be ax"),
        ("t,ax,ay,az\n3,1,2,3\n2,1,2,3\n", {}, "does not increase"),
        ("t,ax,ay,az\n0,1,2,3\n2,1,2,3\n", {}, "500 Hz in ms.*--time-unit"),
        ("t,p,q,r\n0,1,2,3\n", {"columns": "ax,ay,az"}, "takes 't' for ax"),
        ("p,q,r\n" + BODY, {"columns": "p,q,s"}, "no one column for ax; list the headings"),
        (BODY, {}, "no header.*--columns"),
        (BODY, {"columns": "ax,ay"}, "3 columns"),
        (HEAD, {}, "no rows"),
        ("", {}, "no table"),
    ],
)
def test_doubt_is_refused_with_its_cause(read, text, options, cause):
    with pytest.raises(UserError, match=cause):
        read(text, **options)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_may_end_anywhere(read, monkeypatch, end):
    text = "\ufeffTïtle\nax,note\n" + "".join(f'{i},"é\nb"\n# {i}\n{-i},c\n' for i in range(9))
    for size in range(24, 56):
        monkeypatch.setattr(table, "BLOCK", size)
        counts = read(text.replace("\n", end), ONE).ravel()
        assert counts.tolist() == [sign * i for i in range(9) for sign in (1, -1)] and not read.told


def test_an_empty_line_in_one_column_is_an_empty_cell(read):
    assert read("ax\n1\n2\n\n\n", ONE).tolist() == [[1], [2]]
    with pytest.raises(UserError, match="line 3 is empty"):
        read("ax\n1\n\n2\n", ONE)


@pytest.mark.parametrize("extra", [{"features": ["5Hz"]}, {"memory_s": 2}])
def test_the_rate_is_asked_for_only_where_it_matters(read, extra):
    with pytest.raises(UserError, match="--rate"):
        read("ax\n1\n", ONE | extra)
    assert read("ax\n1\n", ONE | extra | {"rate_hz": 104}).size and read.rate is None
    assert read("ax\n1\n", ONE | extra, rate=100).size and read.rate == 100


def test_clipping_is_told(read):
    assert read("ax (g)\n17\n-1e308\n1\n", ONE).ravel().tolist() == [32767, -32768, 2049]
    assert "2 of ax" in read.told[0]


@pytest.mark.parametrize("block", [300, table.BLOCK])
@pytest.mark.parametrize("style", ["ms", "s", "epoch_ns", "date"])
def test_holes_and_labels(read, monkeypatch, block, style):
    monkeypatch.setattr(table, "BLOCK", block)
    frames = np.r_[0:200, 230:400]
    dates = pd.Timestamp("2024-02-29 23:59:59") + pd.to_timedelta(frames * 10, "ms")
    times = {"ms": frames * 10, "s": frames / 100, "epoch_ns": dates.as_unit("ns").astype("int64")}
    labels = np.where(frames < 77, "a", "b")
    counts = read(csv_of(time=times.get(style, dates), ax=frames, label=labels), ONE)
    assert counts.ravel().tolist() == frames.tolist() and read.rate == 100
    events, at = [], 0
    for item in read.items:
        if isinstance(item, np.ndarray):
            at += len(item)
        else:
            events.append((at, item.lost if isinstance(item, Gap) else item.text))
    assert events == [(0, "a"), (77, "b"), (200, 30)]
    assert len(read.told) == 1 and "f.csv, line 202: a hole" in read.told[0]


@pytest.mark.parametrize("rate", [1000, 833.3, 26])
def test_resampling_keeps_the_band_and_drops_what_would_alias(read, monkeypatch, rate):
    monkeypatch.setattr(table, "BLOCK", 2000)
    t = np.arange(round(rate * 10)) / rate
    signal = (
        2000 + 1000 * np.sin(2 * np.pi * 3 * t) + (rate > 104) * 3000 * np.sin(2 * np.pi * 90 * t)
    )
    text = csv_of(ax=np.rint(signal), label=np.where(t < 5, "a", "b"))
    counts = read(text, ONE, rate=rate, resample=True).ravel()
    assert len(counts) == 1040 and read.rate == 104
    expected = 2000 + 1000 * np.sin(2 * np.pi * 3 * np.arange(1040) / 104)
    assert np.abs(counts - expected)[150:-150].max() < 3
    change = next(i for i, item in enumerate(read.items) if isinstance(item, Label) and i)
    assert sum(map(len, read.items[1:change])) in (520, 521)


def test_resampling_adds_no_step_at_the_ends_or_at_a_gap(read):
    frames = np.r_[0:2000, 3000:5000]
    text = csv_of(time_ms=frames, ax=np.where(frames < 2500, 2000, -700))
    assert read(text, ONE, resample=True).ravel().tolist() == [2000] * 208 + [-700] * 208
    assert [item.lost for item in read.items if isinstance(item, Gap)] == [104]


@pytest.mark.parametrize("block", [200, table.BLOCK])
def test_a_gyro_file_is_joined_by_time(read, tmp_path, monkeypatch, block):
    monkeypatch.setattr(table, "BLOCK", block)
    ms = np.r_[25:1000:10, 1505:2900:10]
    (tmp_path / "g.csv").write_text(csv_of(time_s=ms / 1000, X=ms * 2))
    text = csv_of(time_ms=np.arange(300) * 10, X=np.arange(300) * 10)
    counts = read(text, {"channels": ["gx", "ax"]}, gyro=tmp_path / "g.csv", units="counts")
    assert counts.tolist() == [[2 * t, t] for t in np.r_[30:1000:10, 1510:2900:10]]
    assert [item.lost for item in read.items if isinstance(item, Gap)] == [51]
    assert "left out: 13" in read.told[0] and "no reading; frames lost: 51" in read.told[1]


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "BLOCK", 1 << 16)
    peaks = []
    for count in (100_000, 400_000):
        (tmp_path / "f.csv").write_text(csv_of(time=np.arange(count) * 10, ax=7))
        tracemalloc.start()
        assert sum(map(len, Recording(tmp_path / "f.csv", ONE).counts())) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


SIX, BOTH = list(range(6)), np.repeat([G, DPS], 3)
MG = np.repeat([G / 1000, DPS], 3)
METRIC = {"units": "m/s2,rad/s"}


@pytest.mark.parametrize(
    "name, config, options, columns, factors, rate",
    [
        ("watch-activity/s01_01_sw.csv", {}, METRIC, SIX, SI, 104.27),
        ("lsm6dsox-tennis/serve.txt", {}, {}, [1, 2, 3, 7, 8, 9], 1, 96.88),
        ("thermal-drift/imu_raw_data.csv", {"rate_hz": 2}, METRIC, [4, 5, 6, 1, 2, 3], SI, 1.9786),
        ("bearing/outer_race_fault.csv", ONE, {}, [0], G, None),
        ("exports/edgeimpulse_alpha.csv", {}, {"units": "g,dps"}, [1, 2, 3, 4, 5, 6], BOTH, 100),
        ("exports/st_unico_head_nod.txt", {}, {}, SIX, MG, None),
        ("exports/phyphox_Accelerometer.csv", XYZ, {}, [1, 2, 3], SI[:3], 100.7),
        ("exports/phyphox_Gyroscope.csv", {"channels": ["gz"]}, {}, [3], SI[3], 100.7),
        (
            "exports/android_app_Accelerometer.csv",
            XYZ | {"rate_hz": 20},
            METRIC,
            [2, 3, 4],
            SI[0],
            20,
        ),
        (
            "exports/headerless_mpu9150.log",
            {},
            METRIC | {"columns": "ax,ay,az,gx,gy,gz"},
            SIX,
            SI,
            None,
        ),
    ],
)
def test_real_files(name, config, options, columns, factors, rate):
    path, told = real_data(name), []
    recording = Recording(path, config, FileOptions(**options), tell=told.append)
    text = path.read_text().replace(",", "\t").replace(" ", "\t" if ".log" in name else "_")
    expected = np.loadtxt(
        text.splitlines(), usecols=columns, skiprows=int(".log" not in name), ndmin=2
    )
    counts = np.vstack(list(recording.counts()))
    assert np.abs(counts - (expected * factors).clip(-32768, 32767)).max() <= 0.500001
    assert recording.rate_hz == (rate and pytest.approx(rate, rel=1e-3))
    assert len(told) == (np.abs(expected * factors).max() >= 32752)


def test_real_files_joined():
    paths = [real_data(f"exports/phyphox_{name}.csv") for name in ("Accelerometer", "Gyroscope")]
    accel, gyro = (np.loadtxt(path, delimiter=",", skiprows=1) for path in paths)
    accel = accel[(accel[:, 0] >= gyro[0, 0]) & (accel[:, 0] <= gyro[-1, 0])]
    spun = [np.interp(accel[:, 0], gyro[:, 0], column) for column in gyro.T[1:]]
    counts = np.vstack(list(Recording(paths[0], None, FileOptions(gyro=paths[1])).counts()))
    assert np.abs(counts - np.column_stack([accel[:, 1:], *spun]) * SI).max() <= 0.500001


@pytest.mark.parametrize(("units", "told"), [("m/s2", ""), ("g", "9.8 g"), ("mg", "0.0098 g")])
def test_gravity_shows_wrong_units(read, units, told):
    read("ax,ay,az\n" + "0.1,0.2,9.8\n" * 40, units=units)
    assert [told in text for text in read.told] == [True] * bool(told)


def test_a_table_that_joins_recordings_is_refused(read):
    with pytest.raises(UserError, match="joins recordings"):
        read("ax,ay,az,file,frame,read_for\n1,2,3,a,0,x\n1,2,3,b,0,x\n")
