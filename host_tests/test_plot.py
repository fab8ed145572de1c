"""onnorm plot: what it gathers against NumPy and pandas, and what the picture then holds."""

import numpy as np
import pandas as pd
import pytest

from machines import Machine, Watch
from onnorm import Pipeline
from onnorm_host.cli import main
from onnorm_host.plot.draw import draw
from onnorm_host.plot.gather import Survey
from onnorm_host.plot.traces import Spectrogram, Trace
from onnorm_host.plot.trend import draw_trend
from onnorm_host.recording.raw import RawWriter
from onnorm_host.recording.reader import Recording
from support import real_data

SMALL = {"channels": ["az"], "rate_hz": 100, "window": 20, "hop": 10, "warmup": 5}
EVERYTHING = range(1 << 62)
G = 0.488e-3


def noise(frames, mean=2048, seed=0):
    return np.random.default_rng(seed).normal(mean, 30, frames).round().astype(int)


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Writes raw.csv from arrays of frames, labels, sizes of gaps, and None for a reset."""
    monkeypatch.chdir(tmp_path)

    def write(*parts, **settings):
        pipeline = Pipeline(SMALL | settings)
        with RawWriter("raw.csv", pipeline, force=True) as raw:
            for part in parts:
                calls = {np.ndarray: raw.write, str: raw.label, int: raw.gap}
                calls.get(type(part), raw.restart)(pipeline if part is None else part)
        return Recording("raw.csv")

    return write


def spans(stretches):
    return [(s.start, s.stop) for s in stretches]


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


def legend(figure):
    return {text.get_text() for legend in figure.legends for text in legend.get_texts()}


@pytest.mark.parametrize("seed", range(5))
def test_a_trace_keeps_every_extreme_in_fixed_memory(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy(rng.integers(1, 20_000))
    trace = Trace(["x"], 1, EVERYTHING, buckets=16)
    for frames in np.split(np.arange(len(x)), np.sort(rng.integers(0, len(x), 9))):
        trace.add(frames, x[frames, None])
    exact = pd.Series(x).groupby(np.arange(len(x)) // trace.size).agg(["min", "mean", "max"])
    np.testing.assert_allclose(trace.column("x")[1:].T, exact)
    assert len(exact) <= 16 == len(trace.low)


@pytest.mark.parametrize("scale", ["none", "samples"])
def test_a_trigger_shows_its_level_its_peaks_and_every_column(record, scale):
    x, trigger = noise(900), {"signal": "az", "above": 1.5}
    x[[200, 520]] = 5000
    features = ["segments2", "corr(az,az)", "peak_hz"]
    survey = Survey(record(x, trigger=trigger, features=features, scale=scale))
    assert survey.peaks == [200, 520] and survey.raw.trace.count.sum() == 900
    assert survey.features.trace.names == ["az_segment1", "az_segment2", "az_peak_hz", "az_az_corr"]
    assert {"trigger level", "peak with a row"} <= legend(draw(survey))


@pytest.mark.parametrize("method", ["std", "mad"])
@pytest.mark.parametrize("scale, feature", [("samples", "sample"), ("features", "var")])
def test_the_running_band_is_the_one_that_the_pipeline_scores_by(record, method, scale, feature):
    config = {"features": [feature], "alpha": 0.02, "method": method, "scale": scale}
    x = noise(900) + np.arange(900) // 300 * 200
    survey = Survey(record(x, **config, window=4, hop=1, warmup=5))
    scaled = survey.raw if scale == "samples" else survey.features
    (name,) = scaled.trace.names
    mean, spread = (scaled.band.column(band)[2, -801:-1] for band in scaled.band.names)
    values, scores = (rows.trace.column(name)[2, -800:] for rows in (scaled, survey.scores))
    np.testing.assert_allclose(((values - mean) / spread).clip(-16, 16), scores, 0.003, 0.005)


def test_the_spectrogram_reads_a_tones_amplitude_and_spans_no_gap():
    frames = np.r_[:3000, 4000:7000]
    x = 300 * np.sin(2 * np.pi * frames / 8) + np.where(frames < 3500, 9000, -9000)
    spectrogram = Spectrogram(["x"], 7000, EVERYTHING)
    for part in np.split(np.arange(6000), [10, 1234, 3000]):
        spectrogram.add(frames[part], x[part, None])
    amplitudes = spectrogram.amplitudes("x")
    seen = ~np.isnan(amplitudes[0])
    np.testing.assert_allclose(amplitudes[spectrogram.window // 8 - 1, seen], 300)
    assert amplitudes[0, seen].max() < 1e-6
    assert not seen[3500 // spectrogram.power.size]


def test_the_curves_are_the_signal_in_g_and_the_pipelines_own_scores(record):
    x = noise(1000)
    signal, scores, features, _ = draw(Survey(record(x))).axes
    np.testing.assert_allclose(signal.lines[0].get_xydata()[::2].T, [np.arange(1000) / 100, x * G])
    ewm = pd.Series(x).ewm(alpha=0.01)
    z = (x - ewm.mean().shift()) / ewm.var(bias=True).shift() ** 0.5
    np.testing.assert_allclose(scores.lines[1].get_ydata()[::2], z[5:], 0.003, 0.005)
    assert [label.get_text() for label in features.get_yticklabels()] == ["max", "min", "sample"]


@pytest.mark.parametrize("scale", ["samples", "features"])
def test_learning_the_learned_band_and_the_alarm_lie_where_they_happened(record, capsys, scale):
    x = np.r_[noise(9000), noise(3000, 2400, 1)]
    survey = Survey(record(x, scale=scale, policy="learn", learn_s=60, features=["mean"]))
    [(start, stop)] = spans(survey.scores.waiting)
    assert start == 0 and 6000 <= stop <= 6020
    band = (survey.raw if scale == "samples" else survey.features).band
    frames, _, mean, _ = band.column(band.names[0])
    assert 6000 <= frames[0] <= 6030
    np.testing.assert_allclose(mean, x[:6000].mean(), atol=0.2)
    [(name, [alarm, *_])] = survey.alarms.items()
    assert 9000 < alarm.start < 10_500 and survey.alarms[name][-1].stop == 12_000
    assert f"{name} at frame {alarm.start}: {alarm.text}" in capsys.readouterr().err
    figure = draw(survey)
    assert {"learning", "alarm", "frozen mean ± scale"} <= legend(figure)
    assert f"at {alarm.start / 100:.1f} s" in figure.axes[0].get_title("right")


def test_gaps_resets_and_labels_keep_their_places(record):
    parts = "$a_", noise(100), 50, noise(100), "b", noise(30), 0, noise(70), None, noise(100)
    survey = Survey(record(*parts))
    assert (spans(survey.gaps), survey.breaks, survey.resets) == ([(100, 150)], {280}, [350])
    assert spans(survey.labels) == [(0, 100), (150, 250), (250, 450)]
    assert spans(survey.scores.waiting) == [(0, 5), (350, 355)]
    expected = {"frames lost", "gap of unknown length", "board reset", "“$a_”", "“b”", "warm-up"}
    assert legend(draw(survey)) == expected | {"running mean ± scale"}


def test_a_stretch_shows_what_the_whole_run_gave_there(record):
    recording = record(noise(1500))
    whole, part = Survey(recording), Survey(recording, start_s=4, end_s=6)
    column = "az_sample"
    assert np.array_equal(
        part.scores.trace.column(column), whole.scores.trace.column(column)[:, 395:596]
    )


def test_spectrum_columns_are_drawn_and_a_narrow_line_stays(record):
    tone = (500 * np.sin(2 * np.pi * np.arange(1024) * 201 / 512)).round().astype(int)
    survey = Survey(record(tone, window=512, hop=512, features=["spectrum"], scale="none"))
    sizes, edges = survey.features.bins.sizes("az")[:, 0], survey.features.bins.edges
    assert edges[sizes.argmax()] <= 201 < edges[sizes.argmax() + 1]
    assert sizes.max() == pytest.approx(500, rel=0.01)
    assert "spectrum columns of the signal" in titles(draw(survey))


@pytest.mark.parametrize(
    "frames, settings",
    [
        (1, {}),
        (30, {"scale": "features", "policy": "learn", "features": ["var", "spectrum"]}),
        (300, {"scale": "features", "method": "mad", "memory_s": 2, "features": ["spectrum"]}),
        (
            300,
            {
                "derived": ["j = jerk(az)"],
                "features": ["min", "spectrum"],
                "keep": ["az_min", "j_bin2"],
            },
        ),
    ],
)
def test_short_constant_and_partly_kept_recordings_are_drawn(record, tmp_path, frames, settings):
    record(np.full(frames, 7), **settings)
    assert main(["plot", "raw.csv"]) == 0
    assert (tmp_path / "raw.png").read_bytes().startswith(b"\x89PNG")


def test_an_empty_panel_says_why(record):
    figure = draw(Survey(record(noise(10))))
    notes = [text.get_text() for axes in figure.axes for text in axes.texts]
    assert notes == ["no row is ready yet", "too few frames"]


def test_labels_stay_text_in_any_script(record, tmp_path, capsys):
    record("歩く $\\frac$ <b>", noise(50))
    assert main(["plot", "raw.csv"]) == main(["plot", "raw.csv", "-o", "raw.svg"]) == 0
    [advice] = capsys.readouterr().err.splitlines()
    assert ".svg" in advice
    assert "歩く $\\frac$ &lt;b&gt;" in (tmp_path / "raw.svg").read_text("utf-8")


def test_a_real_recording_as_svg(tmp_path):
    serve, picture = real_data("lsm6dsox-tennis/serve.txt"), tmp_path / "serve.svg"
    assert main(["plot", str(serve), "--show", "gx", "-o", str(picture)]) == 0
    assert "96.88 Hz" in picture.read_text()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--show", "gq"], "use any of az"),
        (["--start", "9"], "ends at 1 s"),
        (["--start", "2", "--end", "1"], "start < end"),
        (["--start", "nan"], "start < end"),
        (["-o", "rows.csv"], ".png"),
        (["-o", "kept.png"], "--force"),
    ],
)
def test_mistakes_get_one_line_and_no_picture(record, tmp_path, capsys, arguments, cause):
    record(noise(100))
    (tmp_path / "kept.png").write_text("mine")
    assert main(["plot", "raw.csv", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path.name for path in tmp_path.iterdir()} == {"raw.csv", "kept.png"}
    assert (tmp_path / "kept.png").read_text() == "mine"


def test_a_machines_states_score_limits_and_alarms(tmp_path):
    machine, config = Machine(), {"preset": "vibration", "learn_s": 75, "limits": {"ax_std": 0.2}}
    counts = np.vstack([machine.shift(15), machine.run(0, 10), machine.run(1, 10, 2)])
    counts = np.vstack([counts, machine.run(1, 10, 2), machine.run(1, 20)])
    with RawWriter(tmp_path / "raw.csv", Pipeline(config)) as raw:
        raw.write(counts)
    watch, survey = Watch(**config), Survey(Recording(tmp_path / "raw.csv"), ["ax"])
    alarms = watch.feed(counts)
    changes = watch.rows[1:, 0][np.diff(alarms) != 0]
    assert spans(survey.verdicts) == [tuple(changes)] and spans(survey.learning) == [(0, 62719)]
    np.testing.assert_array_equal(survey.health.column("state")[2], watch.state[244:])
    np.testing.assert_array_equal(survey.health.column("anomaly")[2], watch.score[244:])
    figure = draw(survey)
    assert {"learning", "alarm", "limit"} <= legend(figure)
    assert "ax_std rose from" in titles(figure)[0]


@pytest.mark.parametrize("dated", [False, True])
def test_a_pulled_trend(tmp_path, monkeypatch, capsys, dated):
    monkeypatch.chdir(tmp_path)
    rows = ["time,start,seconds,frame,ready,ax_std,az_std,state,anomaly,alarm"]
    for n in range(6):
        time = f"2026-01-04T10:00:{n}0.000+01:00" * dated
        rows.append(f"{time},{n // 4},{n % 4 * 10 + 5},{n},1,0.1,0.{n},{n % 2},{n},{int(n > 3)}")
    (tmp_path / "trend.csv").write_text("\n".join(rows))
    figure = draw_trend("trend.csv", ["az"], 0, None)
    assert [axes.get_ylabel() for axes in figure.axes] == ["state", "anomaly", "az_std"]
    times, scores = figure.axes[1].lines[0].get_data()
    assert list(scores) == [0, 1, 2, 3, 4, 5] and legend(figure) == {
        "limit",
        "alarm",
        "board reset",
    }
    assert str(times[1]).startswith("2026-01-04T09:00:10") if dated else times[-1] == 50
    assert main(["plot", "trend.csv"]) == 0 and (tmp_path / "trend.png").exists()
    assert main(["plot", "trend.csv", "--show", "gx", "--force"]) == 1
    assert "--show" in capsys.readouterr().err
