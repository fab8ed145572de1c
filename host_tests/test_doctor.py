"""What `onnorm doctor` makes of a faulty board. test_main_job.py runs it on a sound one."""

import sys
from types import SimpleNamespace

import pytest

from board_support import StandIn, command, self_test
from onnorm_host.deploy import agent, doctor

SOUND = {"rate": "104.17", "frames": 312, "micros": 3_000_000, "busy": 400_000, "counts": [0] * 5}


@pytest.fixture
def board(monkeypatch, capsys):
    board = StandIn(monkeypatch)
    command(capsys, "flash")
    monkeypatch.setattr(doctor, "PromptDisk", lambda repl: board.disk)
    board.defined |= {"run_for": lambda *_: SOUND, "pulled_up": lambda pin: True}
    return board


def failures(capsys):
    status, printed, complaints = command(capsys, "doctor")
    failed = [line.split(None, 1)[1] for line in printed.splitlines() if line.startswith("FAIL")]
    assert status == complaints.count("\n") == bool(failed)
    return "\n".join(failed), complaints


def test_a_sound_board_passes_and_is_not_changed(board, capsys):
    before = dict(board.disk.files)
    assert failures(capsys) == ("", "") and board.disk.files == before


def test_no_package(board, capsys):
    board.disk.files.clear()
    assert "run onnorm flash" in failures(capsys)[1]


def test_a_loose_wire_is_named(board, capsys):
    board.sensors, board.defined["pulled_up"] = {}, lambda pin: pin != 5
    failed, advice = failures(capsys)
    assert failed == "wiring     no pull-up on SCL" and "SCL to GPIO 5" in advice


def test_wires_are_checked_after_a_flash_that_found_no_sensor(board, capsys):
    board.disk.files.clear()
    board.defined["pulled_up"] = lambda pin: pin != 4
    assert "no pull-up on SDA" in failures(capsys)[0]


@pytest.mark.parametrize("resistor", [False, True])
def test_an_rp2350s_latched_pin_is_not_taken_for_a_pull_up(monkeypatch, resistor):
    class Pin:
        """Erratum E9: once high, a floating pin stays so until it is driven low."""

        IN, OUT, PULL_DOWN, high = 0, 1, 2, True

        def __init__(self, number, mode, pull=None, value=None):
            Pin.high = value if mode == Pin.OUT else Pin.high or resistor

        def value(self):
            return Pin.high

    monkeypatch.setitem(sys.modules, "machine", SimpleNamespace(Pin=Pin))
    assert agent.pulled_up(4) is resistor


def test_a_chip_at_half_scale(board, capsys):
    board.sensors = {(4, 0x6A): "lsm6dso32"}
    assert "--chip lsm6dso32" in failures(capsys)[1]


@pytest.mark.parametrize(
    "measured, check",
    [
        ({"counts": [0, 0, 3, 0, 0]}, "bus"),
        ({"counts": [40, 0, 0, 1, 1]}, "bus"),
        ({"counts": [40, 1, 0, 0, 0]}, "speed"),
        ({"busy": 2_900_000}, "speed"),
        ({"frames": 328}, "rate"),
    ],
)
def test_each_measurement_fails_its_own_check(board, capsys, measured, check):
    board.defined["run_for"] = lambda *_: SOUND | measured
    assert [line.split()[0] for line in failures(capsys)[0].splitlines()] == [check]


def test_one_wrong_bit_fails_the_self_test(board, capsys):
    board.defined["self_test"] = lambda *test: (7, self_test(*test[:2])[1] ^ 1)
    assert failures(capsys)[0] == "self-test  differs"
