"""A program on the board: rows and status by name, recovery, and the stream beside it."""

import asyncio

import numpy as np
import pytest

from link_support import SMALL, Rig, events_for, frame_at, index_of, noise, told
from onnorm import Pipeline
from onnorm.app import Rows
from onnorm_host.link import Board
from onnorm_host.link.session import Start

PLAIN = {**SMALL, "scale": "none", "features": ["sample", "var"]}


class Enough(Exception):
    pass


def rows_on(rig, fingerprint=None, **parts):
    return Rows(fingerprint, rig.settings, bus=rig.bus, clock=rig.clock, store=rig.store, **parts)


def take(rows, count, each=list, **callbacks):
    """What `each` makes of the next `count` rows."""
    taken = []

    def on_row(row):
        taken.append(each(row))
        if len(taken) == count:
            raise Enough

    with pytest.raises(Enough):
        rows.run(on_row, **callbacks)
    return taken


def test_a_program_takes_rows_by_callback_or_under_asyncio():
    rig, gaps = Rig({**SMALL, "hop": 1}), []
    rows = rows_on(rig)

    def stall_once(row):
        rig.clock.sleep_ms(4000 * (row.frame == 26))
        return list(row)

    taken = take(rows, 60, stall_once, on_gap=gaps.append)
    assert [row[0] for row in taken[:20]] == list(range(7, 27))
    assert len(gaps) == 1 and taken[-1][0] == 66 + gaps[0] + 7
    assert (rows.status.lost, rows.status.overruns) == (gaps[0], 1)

    async def under_asyncio():
        taken, rig = [], Rig({**SMALL, "hop": 1})
        with rows_on(rig) as rows:
            rows.due_ms = lambda: rig.clock.sleep_ms(20) or 0
            async for row in rows:
                taken.append(list(row))
                if len(taken) == 20:
                    return taken

    assert [row[:2] for row in asyncio.run(under_asyncio())] == [row[:2] for row in taken[:20]]


def test_a_row_has_names_real_values_and_the_integers_that_it_always_had():
    rows = rows_on(Rig(PLAIN))
    at = rows.pipeline.columns.index("gx_sample")
    shift = rows.pipeline.formats()[at][0]

    def check(row):
        index = index_of([row[2] >> shift, row[4] >> shift])
        window = np.array([frame_at(i) for i in range(index - 7, index + 1)])
        assert row.ready is True and row.frame == row[0] == row["frame"] and len(row) == 14
        assert row[at] == row.word("gx_sample") == row.words[at] == window[-1, 3] << shift
        assert row["gx_sample"] == pytest.approx(0.07 * window[-1, 3])
        assert row["az_var"] == pytest.approx((0.000488 * window[:, 2]).var(), rel=0.01)
        copy = row.as_dict()
        assert all(rows.to_word(name, real) == row.word(name) for name, real in copy.items())
        assert list(copy) == rows.pipeline.columns and list(row[2:4]) == [row[2], row[3]]

    take(rows, 9, check)


@pytest.mark.parametrize("absent", [False, True])
def test_a_program_can_demand_its_fingerprint(absent):
    rig, right = Rig(), Pipeline(SMALL).fingerprint
    if absent:
        rig.chip.unplug()
    assert rows_on(rig, right).pipeline.fingerprint == right
    with pytest.raises(ValueError, match=f"is {right}, not 00000000"):
        rows_on(rig, "00000000")


def test_a_sensor_that_is_absent_at_power_on_is_told_and_waited_for(capsys):
    rig = Rig(trim=20)
    rig.chip.unplug(5000)
    rows = rows_on(rig)
    pipeline = rows.pipeline
    assert not rows.status.online and rows.status.lost == 0 and "az_max" in pipeline.columns
    assert take(rows, 3)[0][0] == 7 and rig.now() > 5
    assert pipeline.frame > 7 and pipeline.rate_hz == rows.sensor.rate_hz > 107
    missing, mended = capsys.readouterr().out.splitlines()
    assert "no sensor answers" in missing and "read again" in mended


def test_a_sensor_that_dies_and_an_exception_are_told_and_rows_go_on(capsys):
    rig, faults = Rig(), []
    rows = rows_on(rig)
    take(rows, 5, on_fault=faults.append)
    rig.chip.unplug(2000)
    take(rows, 5)
    assert faults == ["the sensor does not answer", ""] and rows.status.lost > 200
    assert capsys.readouterr().out == f"onnorm: lost about {rows.status.lost} frames\n"
    rows.sampler.pipeline.feed = lambda *_: 1 // 0
    assert take(rows, 1)[0][0] == 7
    assert "ZeroDivisionError" in faults[2] and faults[3:] == [""]


def test_a_program_leaves_the_port_alone_until_a_host_asks_and_then_shares_it():
    rig = Rig({**SMALL, "policy": "learn", "learn_s": 0.5}, noise())
    rig.app = rows = rows_on(rig, port=rig.cable)
    take(rows, 30)
    assert not rig.cable.up
    board = Board(rig, record=True)
    events_for(board, 0.2)
    mine = take(rows, 9, lambda row: rig.cable.up.extend(b"knock\r\n") or list(row))
    events = events_for(board, 0.2)
    streamed = [row for e in events if hasattr(e, "rows") for row in e.rows.tolist()]
    assert streamed[:9] == mine and not board.losses
    assert told(events) == ["the board prints: knock"] * 9

    rows.relearn()  # a replay would not know of it, so the recording takes the state again
    assert any(isinstance(event, Start) and event.state for event in events_for(board, 0.3))
