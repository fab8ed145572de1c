"""The float scalers against ondil, pandas and NumPy, in 64- and 32-bit floats."""

import json
import subprocess
import sys

import numpy as np
import ondil.scaler
import pandas as pd
import pytest

from onnorm import EWZScore, OnlineMeanAbsoluteDeviationScaler, OnlineScaler, Welford
from onnorm.floats import recursion, scalers, single
from support import ROOT, run_micropython

both = pytest.mark.parametrize("kind", [OnlineScaler, OnlineMeanAbsoluteDeviationScaler])
NAN, INF = float("nan"), float("inf")


def close(actual, expected, rtol=1e-9, atol=1e-9):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=False)


def sample(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal([0, 1000, -5, 3], [1, 20, 0.01, 7], (rows, 4)), rng.uniform(0.1, 3, rows)


def pandas_scores(x, alpha, warmup=50, eps=1e-6, clip=16):
    ewm = pd.Series(x, dtype=float).ewm(alpha=alpha)
    z = (x - ewm.mean().shift()) / np.sqrt(ewm.var(bias=True).shift() + eps)
    return np.where(np.arange(len(x)) < max(warmup, 1), 0, z.clip(-clip, clip))


@both
@pytest.mark.parametrize("forget", [0.0, 0.001, 0.2])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("to_scale", [True, [True, False, False, True], [3, 1], [-1]])
def test_gives_ondils_numbers(kind, forget, weighted, to_scale):
    X, w = sample()
    w[[0, 25]] = 0
    first, rest = (w[:20], w[20:50]) if weighted else (None, None)
    theirs = getattr(ondil.scaler, kind.__name__)(forget, to_scale is True or np.array(to_scale))
    ours = kind(forget, to_scale)
    for method, rows, weights in (("fit", X[:20], first), ("update", X[20:50], rest)) * 2:
        assert getattr(ours, method)(rows, sample_weight=weights) is ours
        getattr(theirs, method)(rows, sample_weight=weights)
        close(ours.mean_, theirs.mean_)
        close(ours.dispersion_, theirs.dispersion_)
        close(ours.transform(X), theirs.transform(X))
        close(ours.inverse_transform(X), theirs.inverse_transform(X))
    one_by_one = [theirs.update_transform(X[[i]], sample_weight=w[[i]])[0] for i in range(50, 60)]
    close(ours.update_transform(X[50:], sample_weight=w[50:]), one_by_one)


@both
def test_a_batch_equals_its_rows_and_needs_no_fit(kind):
    X, w = sample()
    scaler = kind(0.05)
    rows = [scaler.update_transform([x], None, [weight])[0] for x, weight in zip(X, w, strict=True)]
    assert kind(0.05).update_transform(X, None, w) == rows
    assert rows[0] == [0, 0, 0, 0]
    close(scaler.mean_, np.average(X, 0, w * 0.95 ** np.arange(60)[::-1]))


@pytest.mark.parametrize("seed", range(20))
def test_any_weights_and_offsets_give_the_batch_values(seed):
    rng = np.random.default_rng(seed)
    n, forget = rng.integers(2, 80), rng.choice([0, 0.001, 0.1, 0.6])
    X = (rng.standard_t(3, (n, 3)) + 10 ** rng.uniform(0, 6, 3)) * 10 ** rng.uniform(-9, 9, 3)
    w = 10 ** rng.uniform(-3, 3, n)
    aged = w * (1 - forget) ** np.arange(n)[::-1]
    away = X - np.average(X, 0, aged)
    std = OnlineScaler(forget).update(X, sample_weight=w)
    mad = OnlineMeanAbsoluteDeviationScaler(forget).fit(X, sample_weight=w)
    close(std.dispersion_, np.average(away**2, 0, aged) ** 0.5, 1e-6, 0)
    close(mad.dispersion_, np.average(abs(away), 0, aged), 1e-4, 0)
    close(std.transform(X), away / std.dispersion_, 1e-6, 1e-6)


@both
def test_lists_take_a_shorter_way_to_the_same_numbers(kind):
    X, _ = sample()
    by_list, by_array = kind(0.05).fit(X[:9]), kind(0.05).fit(X[:9])
    assert by_list.update(X.tolist()).transform(X.tolist()) == by_array.update(X).transform(X)
    assert by_list.update_transform(X.tolist()) == by_array.update_transform(X)


@both
def test_a_constant_column_has_scale_one(kind):
    scaler = kind(0.1).fit([[0.1, i] for i in range(7)], sample_weight=np.linspace(0.3, 2, 7))
    assert scaler.update_transform([[0.1, 3]])[0][0] == scaler.dispersion_[0] == 0
    assert scaler.transform([[2.1, 0]])[0][0] == pytest.approx(2)
    assert scaler.inverse_transform([[2, 0]])[0][0] == pytest.approx(2.1)


@both
@pytest.mark.parametrize("value", [20.3, 0.0, -1e6])
@pytest.mark.parametrize("first", ["fit", "update"])
@pytest.mark.parametrize("forget, stuck", [(0.2, 70), (0.2, 250), (0.01, 3000)])
def test_a_column_that_stuck_long_ago_is_constant(kind, value, first, forget, stuck):
    rows = [[value + i % 10 / 10, i % 7] for i in range(20)] + [
        [value, i % 7] for i in range(stuck)
    ]
    scaler = getattr(kind(forget), first)(rows)
    assert scaler.transform([[value + 0.1, 0]])[0][0] == pytest.approx(0.1)
    assert scaler.dispersion_[0] == 0 and scaler.dispersion_[1] > 1
    assert scaler.update([[value + 0.1, 0]]).dispersion_[0] > 0


def test_ewzscore_scores_a_step_alike_after_a_stuck_and_a_constant_signal():
    stuck, constant = EWZScore(0.2), EWZScore(0.2)
    for i in range(270):
        stuck.transform(20 + i % 10 / 10 if i < 20 else 20.3)
        constant.transform(20.3)
    assert stuck.transform(20.301) == pytest.approx(constant.transform(20.301))


@both
@pytest.mark.parametrize("nothing", [False, [], [False] * 4])
def test_scaling_nothing_passes_everything(kind, nothing):
    X, _ = sample()
    scaler = kind(to_scale=nothing).fit(X)
    assert scaler.update_transform(X) == scaler.transform(X) == X.tolist()
    assert scaler.mean_ == scaler.dispersion_ == []


@both
def test_arrays_and_frames_are_rows(kind):
    X = np.round(sample()[0] * 8).astype(np.float32)
    expected = kind(0, [0, 2]).fit(X.tolist()).update_transform(X.tolist(), sample_weight=[2] * 60)
    frame = pd.DataFrame(X, columns=list("abcd"), index=range(60, 0, -1))
    for rows, chosen, weights in (
        (X, np.array([0, 2]), np.full(60, 2)),
        (X.astype(np.int16), list(np.array([0, 2])), 2),
        (list(X), np.array([True, False, True, False]), np.float32(2)),
        (frame, frame.columns.isin(["a", "c"]), pd.Series(2, frame.index)),
        ([row for _, row in frame.iterrows()], (0, 2), (2,) * 60),
    ):
        result = kind(0, chosen).fit(rows).update_transform(rows, sample_weight=weights)
        assert result == expected
        assert {type(x) for row in result for x in row} == {float}


@pytest.mark.parametrize("first", ["fit", "update"])
def test_a_frame_with_its_columns_moved_is_refused(first):
    frame = pd.DataFrame(sample()[0], columns=list("abcd"))
    scaler = getattr(OnlineScaler(), first)(frame)
    for method in (scaler.transform, scaler.update):
        with pytest.raises(ValueError, match="in that order"):
            method(frame[list("bacd")])
    assert scaler.fit(frame[list("ba")]).mean_[0] == pytest.approx(frame.b.mean())


@both
@pytest.mark.parametrize("to_scale", [True, [0]])
def test_bad_input_is_refused_and_changes_nothing(kind, to_scale):
    good = [[1, 2], [3, 5]]
    scaler = kind(0.1, to_scale).fit(good)
    bad_rows = [[NAN, 1], [1, NAN], [INF, 1], [1, -INF], [1], [1, 2, 3], [], [1, None], [1, "a"], 7]
    bad_rows += [{0: 5, 1: 6}, "12"]  # these would iterate as numbers
    for method in ("fit", "update", "update_transform", "transform", "inverse_transform"):
        for X in [[[9, 9], bad] for bad in bad_rows] + [np.ones(2), 5, None, [[], [1, 2]]]:
            with pytest.raises(ValueError):
                getattr(scaler, method)(X)
    for method in (scaler.fit, scaler.update, scaler.update_transform):
        for weights in ([1, -1], [1, NAN], [1, INF], [1], [1, 1, 1], [1, None], 1e308):
            with pytest.raises(ValueError, match="weight"):
                method(good, sample_weight=weights)
        with pytest.raises(ValueError, match="finite"):
            method([[1.7e308, 0], [-1.7e308, 0]])
    for X, weights in (([], None), (good, [0, 0])):
        with pytest.raises(ValueError, match="nothing to fit"):
            scaler.fit(X, sample_weight=weights)
    assert scaler.update_transform(good) == kind(0.1, to_scale).fit(good).update_transform(good)


@pytest.mark.parametrize(
    "call, word",
    [
        (lambda: OnlineScaler(1.0), "forget"),
        (lambda: OnlineScaler(-0.1), "forget"),
        (lambda: OnlineScaler().transform([[1]]), "fit or update"),
        (lambda: OnlineScaler(0, [2]).fit([[1, 2]]), "to_scale"),
        (lambda: OnlineScaler(0, [True]).fit([[1, 2]]), "to_scale"),
        (lambda: OnlineScaler(0, [1, -1]).fit([[1, 2]]), "to_scale"),
        (lambda: OnlineScaler(0, ["a"]).fit([[1, 2]]), "to_scale"),
        (lambda: OnlineScaler(0, 1).fit([[1, 2]]), "to_scale"),
        (lambda: EWZScore(alpha=NAN), "alpha"),
        (lambda: EWZScore(eps=-1), "eps"),
        (lambda: EWZScore(warmup=-1), "warmup"),
        (lambda: EWZScore(clip=0), "clip"),
    ],
)
def test_bad_settings_are_named(call, word):
    with pytest.raises(ValueError, match=word):
        call()


def test_welford_equals_numpy():
    x = np.random.default_rng(1).normal(1e9, 2, 500)
    stats = Welford()
    for i, value in enumerate(x):
        assert i > 1 or stats.var == 0
        stats.update(value)
    assert stats.n == 500
    close([stats.mean, stats.var], [x.mean(), x.var(ddof=1)], rtol=1e-12)


@pytest.mark.parametrize("alpha", [0.00001, 0.01, 0.25])
@pytest.mark.parametrize("warmup", [0, 1, 50])
def test_ewzscore_equals_pandas(alpha, warmup):
    x = np.random.default_rng(2).normal(16384, 3, 400)
    x[[200, 300]] = 32767, -32768
    scorer = EWZScore(alpha, warmup=warmup)
    scores, ready = zip(*((scorer.transform(value), scorer.ready) for value in x), strict=True)
    close(scores, pandas_scores(x, alpha, warmup))
    assert (scores[200], ready.index(True)) == (16, max(warmup, 1))
    ewm = pd.Series(x).ewm(alpha=alpha)
    close([scorer.mean, scorer.var], [ewm.mean().iloc[-1], ewm.var(bias=True).iloc[-1]])


def test_ewzscore_scores_a_faint_signal_as_a_strong_one():
    x = np.random.default_rng(4).normal(0, 1, 300)
    faint, floored = EWZScore(), EWZScore(eps=1e-6)
    close([faint.transform(v) for v in x / 1e5], pandas_scores(x, 0.01), rtol=0.005)
    close([floored.transform(v) for v in x / 1e5], pandas_scores(x / 1e5, 0.01))


def test_ewzscore_without_eps_survives_a_constant():
    scorer = EWZScore(eps=0, warmup=0, clip=5)
    assert [scorer.transform(x) for x in (3, 3, 3, 2)] == [0, 0, 0, -5]


@pytest.mark.parametrize("bad", [NAN, INF, -INF, 1e200])
def test_single_scalers_refuse_what_is_not_finite(bad):
    stats, scorer = Welford(), EWZScore(0.0)
    for take in (stats.update, scorer.transform):
        take(1)
        with pytest.raises(ValueError, match="finite"):
            take(bad)
        take(3)
    assert (stats.n, stats.mean, stats.var) == (2, 2, 2)
    assert (scorer.n, scorer.mean, scorer.var) == (2, 2, 1)


@pytest.fixture
def float32(monkeypatch):
    """Make the scalers compute in 32 bits: Python's numbers give way to NumPy's."""
    for module in (recursion, single, scalers):
        monkeypatch.setattr(module, "float", np.float32, raising=False)


def test_float32_follows_a_small_step_after_a_long_run(float32):
    x = np.random.default_rng(3).normal(16384, 2, 160_000).round()
    x[2**17 :] += 20
    stats, scorer = Welford(), EWZScore(0.00001)
    scores = [stats.update(value) or scorer.transform(value) for value in x]
    assert type(stats.mean) is type(scorer.var) is np.float32
    close([stats.mean, stats.var], [x.mean(), x.var(ddof=1)], rtol=1e-6)
    close(scores, pandas_scores(x, 0.00001), rtol=1e-5, atol=1e-5)


SCRIPT = """
import json, onnorm
x = %r
rows = [[v, 0.25, 101325 - v / 4] for v in x]
stats, scorer = onnorm.Welford(), onnorm.EWZScore(0.00001, warmup=5)
result = [[stats.update(v) or scorer.transform(v) for v in x], [stats.mean, stats.var]]
for kind in (onnorm.OnlineScaler, onnorm.OnlineMeanAbsoluteDeviationScaler):
    # Heavy first rows stand for a long past, after which plain 32-bit sums would stall.
    for forget, weight in ((0.0, 20000), (0.1, 1)):
        scaler = kind(forget, [0, 2]).fit(rows[:10], None, [weight] * 10)
        result += scaler.update_transform(rows[10:]) + scaler.transform(rows[:1])
        result.append(scaler.dispersion_)
    try:
        scaler.update([[1, float("nan"), 1]])
    except ValueError:
        result.append([1])
print(json.dumps([v for part in result for v in part]))
""" % [16384 + int(v) + 20 * (i > 9) for i, v in enumerate(sample(40)[0][:, 3])]


def on_cpython():
    """Also shows that the scalers need no NumPy: -S leaves out every installed package."""
    command = [sys.executable, "-S", "-c", SCRIPT]
    return json.loads(subprocess.check_output(command, cwd=ROOT / "firmware"))


def test_unix_micropython_agrees():
    close(json.loads(run_micropython(SCRIPT)), on_cpython())


def test_the_pico_agrees_in_its_32_bit_floats(pico):
    close(json.loads(pico.run(SCRIPT)), on_cpython(), rtol=2e-5, atol=1e-5)


@pytest.mark.soak
def test_circuitpython_agrees_in_its_30_bit_floats(circuitpython):
    close(json.loads(circuitpython.run(SCRIPT)), on_cpython(), rtol=1e-4, atol=1e-4)
