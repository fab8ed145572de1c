"""The histogram against sorted samples, and its integers on every runtime."""

import binascii
from array import array

import numpy as np
import pytest

import checked
from onnorm import Histogram, histogram
from support import ROOT, run_micropython


def signals(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    rest = rng.normal(2048, 4, n)
    spiky = np.where(rng.random(n) < 0.02, rng.integers(-32768, 32768, n), rest)
    spiky[:15] = 32767
    made = {
        "rest": rest,
        "spiky": spiky,
        "drift": rest + np.linspace(0, -30000, n),
        "turned": np.where(np.arange(n) < 100, rest, rest - 4096),
        "constant": np.full(n, -7),
        "uniform": rng.integers(-32768, 32768, n),
        "up": np.where(np.arange(n) < 40, -32768, 32767),
        "down": np.where(np.arange(n) < 40, 32767, -32768),
    }
    return list(made), np.column_stack(list(made.values())).round().astype(np.int16)


def fed(names, data, steps=16, kind=Histogram):
    sketch = kind(names, steps)
    sketch.feed(array("h", data.tobytes()))
    return sketch


@pytest.mark.parametrize("steps", [1, 16, 256])
@pytest.mark.parametrize("n", [1, 2, 30, 31, 32, 3000])
def test_quantiles_and_counts_keep_their_bounds(steps, n):
    names, data = signals()
    sketch = fed(names, data[:n], steps)
    rng = np.random.default_rng(n)
    assert sketch.n == n
    for name, x in zip(names, data[:n].T.astype(int), strict=True):
        centre = sketch.centre(name)
        assert centre == np.quantile(x[:31], 0.5, method="higher")
        assert (sketch.quantile(name, 0), sketch.quantile(name, 1)) == (x.min(), x.max())
        for thousandths in (1, 10, 250, 500, 900, 999):
            true = np.sort(x)[thousandths * (n - 1) // 1000]
            error = abs(sketch.quantile(name, thousandths / 1000) - true)
            assert error <= abs(true - centre) // (2 * steps)
        low, high = np.sort(rng.choice(x, 2))
        certain, possible = sketch.count(name, low, high)
        below, above = abs(low - centre) // steps, abs(high - centre) // steps
        assert certain >= np.sum((x >= low + below) & (x <= high - above))
        assert certain <= np.sum((x >= low) & (x <= high)) <= possible
        assert possible <= np.sum((x >= low - below) & (x <= high + above))


@pytest.mark.parametrize("first", [-32768, 0, 32767])
def test_every_value_lands_in_its_own_bin(first):
    x = np.concatenate([np.full(31, first), np.arange(-32768, 32768)]).astype(np.int16)
    bins = list(fed(["x"], x).bins("x"))
    assert [low for low, _, _ in bins] + [32768] == [-32768] + [high + 1 for _, high, _ in bins]
    for low, high, count in bins:
        assert count == high - low + 1 + 31 * (low <= first <= high)
        assert high - low <= min(abs(low - first), abs(high - first)) // 16


def test_spikes_even_at_the_start_leave_a_resting_signal_exact():
    names, data = signals()
    sketch = fed(names, data)
    for q in (0.05, 0.5, 0.95):
        assert sketch.quantile("spiky", q) == np.quantile(data[:, 1], q, method="lower")


@pytest.mark.parametrize("tilted, n", [(31, 100_000), (300, 20_000)])
def test_a_tilted_start_leaves_a_resting_signal_sharp(tilted, n):
    x = np.random.default_rng(tilted).normal(2048, 8, tilted + n).round().astype(np.int16)
    x[:tilted] -= 3000
    sketch = fed(["x"], x)
    for q in (0.25, 0.5, 0.75):
        assert abs(sketch.quantile("x", q) - np.quantile(x, q, method="lower")) <= 1


def test_the_first_layout_opens_whole():
    """stored/histogram-1.hex is the first 200 frames of these signals, saved by commit a99a116."""
    names, data = signals()
    sketch = fed(names[1:3], data[::-1, 1:3], 4)
    sketch.restore(bytes.fromhex((ROOT / "host_tests/stored/histogram-1.hex").read_text()))
    sketch.feed(array("h", data[200:, 1:3].tobytes()))
    unbroken = fed(names[1:3], data[:, 1:3], 4)
    for name in names[1:3]:
        assert list(sketch.bins(name)) == list(unbroken.bins(name))
    assert sketch.quantile("spiky", 0.5) == np.quantile(data[:, 1], 0.5, method="lower")


@pytest.mark.parametrize("seed", range(3))
def test_splitting_saving_and_32_bits_change_nothing(seed):
    names, data = signals(300, seed)
    kind = checked.load().Histogram
    sketch = fed(names, data[::-1], kind=kind)
    sketch.reset()
    for part in np.split(data, np.sort(np.random.default_rng(seed).geometric(0.02, 8))):
        sketch.feed(array("h", part.tobytes() + b"\x55" * 32), len(part))
        saved, sketch = sketch.save(), kind(names)
        sketch.restore(saved)
    assert sketch.save() == fed(names, data).save()


@pytest.mark.parametrize("past", [2**16 - 3, 2**31 - 3, 2**32 - 3, 2**47 - 3])
def test_counts_carry_far_beyond_32_bits(past):
    sketch = fed(["x"], np.zeros(31, np.int16), kind=checked.load().Histogram)
    at = histogram._BINS + 3 * sketch._side  # the centre's bin, as a long run would leave it
    for word in range(3):
        sketch._state[at + word] = past >> 16 * word & 0xFFFF
    sketch.feed(array("h", [0] * 5 + [1, -1]))
    assert list(sketch.bins("x")) == [(-1, -1, 1), (0, 0, past + 36), (1, 1, 1)]
    assert [sketch.quantile("x", q) for q in (0, 0.999999, 1)] == [-1, 0, 1]


def test_mistakes_are_refused_and_change_nothing():
    sketch = fed(["x", "y"], np.arange(100, dtype=np.int16))
    saved = sketch.save()
    for call in (
        lambda: Histogram("xy"),
        lambda: Histogram(6),
        lambda: Histogram([]),
        lambda: Histogram(["x", "x"]),
        lambda: Histogram(steps=12),
        lambda: Histogram().quantile("ax", 0.5),
        lambda: sketch.feed(array("h", [1, 2, 3])),
        lambda: sketch.feed(array("h", [1, 2]), 2),
        lambda: sketch.feed(array("h", [1, 2]), -1),
        lambda: sketch.feed(array("h", [1, 2, 3, 4]), 1.5),
        lambda: sketch.quantile("z", 0.5),
        lambda: sketch.quantile("x", 99),
        lambda: sketch.count("x", 2, 1),
        lambda: sketch.restore(saved[:-1]),
        lambda: sketch.restore(Histogram(["y", "x"]).save()),
        lambda: sketch.restore(Histogram(["x", "y"], 8).save()),
    ):
        with pytest.raises(ValueError):
            call()
    for frames in (array("i", [1, 2]), array("H", [1, 2]), bytearray(4), b"1234", [1, 2]):
        with pytest.raises(TypeError):
            sketch.feed(frames)
    assert sketch.save() == saved
    assert (Histogram().n, Histogram().count("ax")) == (0, (0, 0))


def check_runtime(run, heap_lock=True):
    names, data = signals(120)
    printed = run(f"""
import binascii, micropython
from array import array
from onnorm import Histogram
def main():
    sketch = Histogram({names}, 4)
    frames = array("h", binascii.a2b_base64({binascii.b2a_base64(data.tobytes())}))
    {heap_lock} and micropython.heap_lock()
    sketch.feed(frames, 50)
    sketch.reset()
    sketch.feed(frames)
    {heap_lock} and micropython.heap_unlock()
    saved = sketch.save()
    sketch.reset()
    sketch.restore(saved)
    print(binascii.crc32(saved[:-4]), sketch.quantile("drift", 0.3), *sketch.count("uniform", 0))
main()
""")
    sketch = fed(names, data, 4)
    expected = binascii.crc32(sketch.save()[:-4]), sketch.quantile("drift", 0.3)
    assert tuple(map(int, printed.split())) == expected + sketch.count("uniform", 0)


def test_unix_micropython_agrees_without_allocating():
    check_runtime(run_micropython)


def test_the_pico_agrees_without_allocating(pico):
    check_runtime(pico.run)


def test_circuitpython_agrees(circuitpython):
    check_runtime(circuitpython.run, heap_lock=False)  # it has no such lock
