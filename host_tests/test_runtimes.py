"""One source gives the same integers on every runtime, and allocates nothing while it runs."""

import inspect

import pytest

import digest
from onnorm import Pipeline
from onnorm_host.deploy.package import sources
from onnorm_host.offline.pipeline import Pipeline as Compiled
from signals import EVERY, channels, integers, make, random_case
from support import run_micropython

SOURCE = {f"lib/{name}": text for name, text in sources().items()}
_FRAMES = make(["bursts", "square"], 160, seed=5)
_ALL = {"channels": channels(_FRAMES), "features": EVERY, "warmup": 3, "rate_hz": 104.165}
_DERIVED = ["m = magnitude(c0, c1)", "j = jerk(m)", "e = envelope(c1, 30Hz)"]
# Between them these run every kernel.
COVERING = [
    (_ALL | {"window": 32, "hop": 32, "taper": "hann", "memory_s": 0.333333}, _FRAMES),
    (_ALL | {"window": 21, "hop": 4, "scale": "features", "alpha": 0.0123456}, _FRAMES[:70]),
    (
        _ALL
        | {"window": 9, "features": ["rms", "max"], "derived": _DERIVED, "keep": ["*_rms", "j*"]}
        | {"method": "mad", "policy": "learn", "learn_s": 0.5},
        _FRAMES,
    ),
]


def program(cases):
    """Prints a digest of each case's rows, state and fingerprint."""
    calls = [f"print(digest({config!r}, {frames.tobytes()!r}))" for config, frames in cases]
    return "\n".join([inspect.getsource(digest), *calls])


def expected(cases):
    return [digest.digest(config, frames.tobytes()) for config, frames in cases]


def test_unix_micropython():
    cases = COVERING + [random_case(seed) for seed in range(100, 160)]
    assert run_micropython(program(cases)).splitlines() == expected(cases)


def test_the_emulated_pico(pico):
    cases = COVERING + [random_case(seed, 120) for seed in range(200, 208)]
    assert pico.run(program(cases)).splitlines() == expected(cases)


def test_emulated_circuitpython(circuitpython):
    cases = [(config, frames[:64]) for config, frames in COVERING]
    assert circuitpython.run(program(cases), 300).splitlines() == expected(cases)


@pytest.mark.soak
def test_a_pico_can_compile_every_kernel_itself(emulated):
    """As after `mip install`: MicroPython 1.25's own compiler has limits that mpy-cross lacks."""
    kernels = [name for name, text in SOURCE.items() if "@micropython." in text]
    code = f"for name in {kernels}:\n compile(open(name).read(), name, 'exec')\n print(name)"
    with emulated(files=SOURCE) as board:
        assert board.run(code).split() == kernels


@pytest.mark.soak
def test_a_pico_that_compiles_the_source_gives_the_same_integers(emulated):
    with emulated(files=SOURCE) as board:
        for case in COVERING:
            assert board.run(program([case]), 300).splitlines() == expected([case])


def test_compiled_for_the_host():
    for config, frames in COVERING + [random_case(seed) for seed in range(300, 340)]:
        ours, plain = Compiled(config, 64), Pipeline(config)
        assert (integers(ours, frames) == integers(plain, frames)).all(), config
        assert ours.save() == plain.save()


def test_a_board_drops_only_the_set_up_code_that_nothing_else_holds():
    code = """
import sys
from onnorm import Pipeline
Pipeline({})
print("onnorm.config.settings" in sys.modules)
from onnorm.config.settings import resolve
Pipeline({})
print(resolve({})["hop"])
"""
    assert run_micropython(code).split() == ["False", "32"]
