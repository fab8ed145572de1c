"""Emulated boards. Each is booted once, so the tests that share one run in one worker."""

import signal

import pytest

from onnorm_host.deploy import build
from onnorm_host.emulator import Pico, images

BOARDS = ("pico", "circuitpython")
_booted = {}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for name in BOARDS:
            if name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))
                break


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Halts the boards that this test does not name: at its prompt, one can take a whole core."""
    given = item.callspec.params.values() if hasattr(item, "callspec") else ()
    named = [*item.fixturenames, *(value for value in given if isinstance(value, str))]
    for name, board in _booted.items():
        board._process.send_signal(signal.SIGCONT if name in named else signal.SIGSTOP)


@pytest.fixture(scope="session")
def emulated():
    """Makes a `Pico` of the test's own; skips the test where the firmware image is missing."""

    def make(runtime="micropython", **arguments):
        if not images.cached(runtime).exists():
            pytest.skip(f"no {runtime} image for the emulator: `make images` downloads it")
        return Pico(runtime, **arguments)

    return make


@pytest.fixture(scope="session")
def pico(emulated):
    """MicroPython at its prompt, with the package installed."""
    with emulated(files=build("armv6m")) as board:
        _booted["pico"] = board
        yield board


@pytest.fixture(scope="session")
def circuitpython(emulated):
    """CircuitPython at its prompt, with the package installed."""
    with emulated("circuitpython", files=build(None)) as board:
        _booted["circuitpython"] = board
        yield board
