"""`onnorm bench` covers everything, and its peers do the same work as the pipeline."""

import ast
from array import array

import numpy as np
import pytest

import reference
from onnorm import Pipeline
from onnorm.config.spelling import spellings
from onnorm_host.bench import cases, picture, runtimes
from onnorm_host.bench.measure import Meter, script
from onnorm_host.bench.onboard.plain_peer import plain
from onnorm_host.bench.signals import signals
from onnorm_host.cli import main
from onnorm_host.deploy.repl import Repl

SUMMARY = [case for table in cases.summary().values() for case in table]
MOTION = signals()["motion"]


def test_every_feature_has_a_row_and_a_peer():
    assert {name for name in spellings() if name.replace("_", "").isalpha()} <= {
        case.name for case in SUMMARY if case.ulab
    }


def test_every_case_of_the_sweep_can_be_built():
    for columns in cases.sweep().values():
        names = {tuple(case.name for case in column) for column in columns.values()}
        assert len(names) == 1
        for column in columns.values():
            assert all(Pipeline(case.config, case.block).width > 2 for case in column)


def test_the_command_prints_each_row_and_where_it_ran(capsys, monkeypatch):
    monkeypatch.setattr(cases, "summary", lambda: {"Some": SUMMARY[:1] + SUMMARY[6:8]})
    assert main(["bench", "--on", "unix"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "unix MicroPython on this computer" in lines[0]
    assert [line.split("|")[1].strip() for line in lines[-3:]] == ["Score", "sample", "min"]


def test_what_does_not_fit_a_board_is_reported(pico):
    too_large = cases.Case("", {"window": 4096, "hop": 1, "features": ["spectrum"]})
    with runtimes.on_port(pico.port) as runtime:
        meter = Meter(runtime, {"motion": MOTION[:128]})
        assert meter.ours(too_large) is None
        assert meter.ours(SUMMARY[6]) > 0


def test_the_picture_has_a_line_for_each_case():
    axes = picture.draw([("a", 1, 10), ("b", 4, 2)], "here", "there").axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b"]
    ratios = [label.get_text() for label in axes.child_axes[0].get_yticklabels()]
    assert ratios == ["10.0× faster", "2.0× slower"]


def test_the_plain_peer_computes_standard():
    feed = plain(True, [5 / 104, 13 / 104, 31 / 104])
    for start in range(0, len(MOTION), 128):
        row = feed(array("h", MOTION[start : start + 128].ravel()))
    expected = reference.rows(cases.STANDARD, MOTION).to_numpy()[-1, 2:]
    np.testing.assert_allclose(row, expected, 0.02, 0.02)


def _ulab(board, case):
    """What the peer gives for the last block of the board's MOTION."""
    code = f"""
feed = on_frames({case.ulab}, 6)
data, buffer = array("h", MOTION), array("h", bytes({12 * case.block}))
for at in range(0, len(data), len(buffer)):
    buffer[:] = data[at : at + len(buffer)]
    out = feed(buffer)
print([part.tolist() for part in out] if isinstance(out, (list, tuple)) else out.tolist())
"""
    return ast.literal_eval(board.run(code))


@pytest.fixture
def peers(circuitpython):
    with Repl(circuitpython.port, patience=200) as repl:
        repl.run("from array import array\n" + script("ulab_peer"))
        yield repl


def test_ulab_computes_the_same_features(peers):
    frames = MOTION[50:178]
    peers.run(f"MOTION = {frames.tobytes()!r}")
    for case in SUMMARY[6:]:
        if case.ulab and case.block == 128:
            expected = reference.rows(case.config, frames).to_numpy()[0, 2:]
            order = "F" if case.name == "min and max" else "C"  # ulab gives all minima first
            found = np.ravel(_ulab(peers, case), order)[-len(expected) :]  # a signal's last sample
            atol = {"peak_hz": 104 / 256, "acf4": 0.002, "corr, six pairs": 0.002}.get(case.name)
            np.testing.assert_allclose(found, expected, 0.002, atol or 0.02, err_msg=case.name)


def test_ulab_computes_the_same_scores(peers):
    frames = MOTION[:512] - MOTION[0]
    peers.run(f"MOTION = {frames.tobytes()!r}")
    for case in (SUMMARY[0], SUMMARY[2]):
        expected = reference.scores(frames, 0.01)[-case.block :].ravel()
        found = np.ravel(_ulab(peers, case))
        np.testing.assert_allclose(found, expected, 0.03, 0.03)  # it starts from another state
