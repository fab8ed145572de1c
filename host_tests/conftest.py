"""Emulated boards. Each is booted once, so the tests that share one run in one worker."""

import pytest

from onnorm_host.deploy import build
from onnorm_host.emulator import Pico, images

BOARDS = ("pico", "circuitpython")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for name in BOARDS:
            if name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))
                break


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
        yield board


@pytest.fixture(scope="session")
def circuitpython(emulated):
    """CircuitPython at its prompt, with the package installed."""
    with emulated("circuitpython", files=build(None)) as board:
        yield board
