"""What `onnorm doctor` makes of a faulty board. test_main_job.py runs it on a sound one."""

import pytest

from board_support import StandIn, command
from onnorm_host.deploy import checkup, doctor

SOUND = {"rate": "104.17", "frames": 312, "micros": 3_000_000, "busy": 400_000, "counts": [0] * 5}


@pytest.fixture
def board(monkeypatch, capsys):
    board = StandIn(monkeypatch)
    command(capsys, "flash")
    monkeypatch.setattr(doctor, "PromptDisk", lambda repl: board.disk)
    board.defined |= {"run_for": lambda *_: SOUND, "self_test": checkup.self_test}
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
    board.defined["self_test"] = lambda text: (10, checkup.self_test(text)[1] ^ 1)
    assert failures(capsys)[0] == "self-test  differs"
