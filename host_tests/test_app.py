"""The board's application and the host's reader, joined by a simulated cable."""

import random
import runpy
import sys
from array import array
from types import SimpleNamespace

import numpy as np
import pytest

from link_support import (
    SMALL,
    Rig,
    StallingCable,
    encode,
    events_for,
    frame_at,
    index_of,
    noise,
    told,
)
from onnorm import Pipeline
from onnorm.app.baseline import File, Memory, Store
from onnorm.app.packets import Outbox, region
from onnorm.app.startup import read_settings
from onnorm_host.errors import UserError
from onnorm_host.link import Board
from onnorm_host.link.session import Data, Gap, Session, Start
from onnorm_host.link.view import summary
from onnorm_host.link.wire import Splitter, link_load

LEARN = {**SMALL, "channels": ["ax", "az"], "policy": "learn", "learn_s": 2}


def rows_of(events):
    return np.concatenate([event.rows for event in events if isinstance(event, Data)])


def test_the_boards_packets_are_slip_with_zlibs_crc():
    rng, cable = random.Random(1), StallingCable()
    outbox = Outbox(cable)
    outbox.reserve(2000)
    for _ in range(300):
        words = [rng.getrandbits(32) for _ in range(6)]
        body = bytes(rng.choices(b"\xc0\xdb\xdc\xdd\x00\xff", k=rng.randrange(200)))
        expected = encode(2, 7, 9, *words, body=body)
        head = array("I", [1 | 2 << 8 | 7 << 16, 9, *words]).tobytes()
        outbox.begin()
        outbox.put(region(head))
        outbox.put(region(body))
        outbox.end()
        outbox.flush()
        assert cable.up.strip(b"\xc0") == expected[:-1] and len(cable.up) % 64 == 0
        assert Splitter().feed(bytes(cable.up)) == [(1, 2, 7, 9, *words, body)]
        cable.up.clear()


def test_a_circuitpython_board_without_native_usb_streams_as_text(monkeypatch, capsys):
    typed = []

    class Runtime:
        serial_bytes_available = property(lambda _: len(typed))

    monkeypatch.setitem(sys.modules, "supervisor", SimpleNamespace(runtime=Runtime()))
    monkeypatch.setattr("sys.stdin", SimpleNamespace(read=lambda _: typed.pop(0)))
    rig = Rig()
    rig.cable = runpy.run_module("onnorm.app.circuitpython")["open_port"](rig.clock)
    rig.power_on()
    printed = bytearray()

    def read():  # a console turns LF into CRLF, and a host gets its lines in pieces
        rig.app.step()
        rig.app.sleep()
        printed.extend(capsys.readouterr().out.replace("\n", "\r\n").encode("ascii"))
        piece, printed[:150] = bytes(printed[:150]), b""
        return piece

    rig.read, rig.write = read, lambda data: typed.extend(data.decode())
    board = Board(rig, tell=pytest.fail)
    assert set(np.diff([next(board)["frame"] for _ in range(30)])) == {3}


def test_a_later_stream_version_is_named():
    with pytest.raises(UserError, match="version 2"):
        Splitter().feed(encode(1, 0, 0, *range(6), version=2))


def test_a_late_host_learns_everything_and_gets_dicts():
    rig = Rig({**SMALL, "scale": "none", "features": ["sample"]})
    for _ in range(100):
        rig.read()
    with Board(rig) as board:
        twin = Pipeline(rig.settings["config"])
        assert board.pipeline.config == twin.config
        assert board.info["fingerprint"] == twin.fingerprint
        assert board.pipeline.rate_hz == 104.17
        first, second = next(board), next(board)
    assert list(first) == twin.columns
    assert first["frame"] > 150 and second["frame"] == first["frame"] + 3
    assert second["ax_sample"] - first["ax_sample"] == pytest.approx(3 * 0.000488, rel=0.01)
    assert not board.losses


def test_another_config_is_refused_by_name_and_the_board_left_alone():
    rig = Rig()
    for _ in range(60):
        rig.read()
    pipeline = rig.app.sampler.pipeline
    with pytest.raises(UserError, match=r"window \(8, not 16\)"):
        Board(rig, {**SMALL, "window": 16}, record=True)
    assert pipeline.frame > 90
    assert next(Board(Rig(), SMALL, record=True))["frame"] == 7


def test_a_missing_sensor_is_one_line_and_the_board_keeps_trying():
    rig = Rig()
    rig.chip.unplug()
    with pytest.raises(UserError, match="cannot start.*sensor"):
        Board(rig)
    rig.chip.plug()
    for _ in range(60):
        rig.read()
    assert next(Board(rig))["frame"] >= 7


def test_an_error_that_waited_in_the_board_since_before_it_was_mended_is_not_believed():
    rig = Rig()
    rig.cable.room = 0
    rig.chip.unplug(500)
    for _ in range(100):
        rig.read()
    rig.cable.room = None
    assert next(Board(rig, tell=pytest.fail))["frame"] >= 7


def test_a_board_that_fails_after_each_start_says_so(monkeypatch):
    monkeypatch.setattr("onnorm.app.sampler.Sampler.step", lambda _: 1 // 0)
    rig = Rig()
    rig.read()
    assert "unexpected ZeroDivisionError" in told(events_for(Board(rig), 1))[0]


def test_a_recording_that_the_link_cannot_carry_is_refused_with_a_rate_that_fits():
    def uart(rate_hz):
        return Rig({"rate_hz": rate_hz, "hop": 128}, board={"link_bytes_per_s": 11520})

    with pytest.raises(UserError, match="carries 11,520; flash a config with rate_hz 417"):
        Board(uart(1666), record=True)
    assert next(Board(uart(417), record=True)) and next(Board(uart(1666)))


def test_a_config_too_large_is_one_line(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("onnorm.pipeline.Pipeline", exhausted)
    with pytest.raises(UserError, match="too large for the board's RAM; flash"):
        Board(Rig())


@pytest.mark.parametrize("text", [None, "", "{", "[]", '{"format": 2}'])
def test_bad_settings_say_to_flash(tmp_path, text):
    if text is not None:
        (tmp_path / "s.json").write_text(text)
    with pytest.raises(ValueError, match="onnorm flash"):
        read_settings(str(tmp_path / "s.json"))


def test_an_overrun_is_marked_and_no_window_spans_it():
    board = Board(Rig(), record=True)
    events = events_for(board, 1)
    board.transport.clock.sleep_ms(4000)
    events += events_for(board, 1)
    (at,) = [i for i, event in enumerate(events) if isinstance(event, Gap)]
    before, after = (
        [e for e in part if isinstance(e, Data)] for part in (events[:at], events[at:])
    )
    missing = index_of(after[0].frames[0]) - index_of(before[-1].frames[-1]) - 1
    assert events[at].lost == pytest.approx(missing, abs=4)
    assert rows_of(after)[0, 0] == before[-1].end + events[at].lost + 7
    assert "FIFO overrun" in told(events)[0]
    assert board.status.overruns == 1 and board.losses == {"frames": events[at].lost}


def test_an_unplugged_sensor_is_told_and_taken_back():
    board = Board(Rig())
    events_for(board, 1)
    board.transport.chip.unplug(2000)
    events = events_for(board, 5)
    lines = " | ".join(told(events))
    assert "does not answer" in lines and "is back" in lines and "lost about" in lines
    assert len(rows_of(events)) > 30


def test_clipping_is_counted_by_channel():
    def source(index, out, chip):
        out[:6] = [0, 0, 0, 0, -32768 if 200 <= index < 217 else 0, 0]

    board = Board(Rig(source=source))
    assert len(told(events_for(board, 4))) == 1
    assert board.session.clipped == {"gy": 17}


def test_a_saturated_derived_signal_is_told():
    def source(index, out, chip):
        out[:6] = [30000 if index > 100 else -30000] * 6

    config = {**SMALL, "derived": ["j = jerk(ax)"]}
    (line,) = told(events_for(Board(Rig(config, source)), 3))
    assert "saturates" in line


def test_transfers_that_succeed_on_a_retry_lose_nothing_and_are_told():
    board = Board(Rig())
    events_for(board, 1)
    board.transport.bus.inject("nack", count=2)
    (line,) = told(events_for(board, 1))
    assert "I2C" in line and summary(board) == "no losses; failed I2C transfers: 2"


def test_rows_that_the_host_does_not_read_are_counted_exactly():
    board = Board(Rig())
    events = events_for(board, 1)
    board.transport.cable.room = 100
    events += events_for(board, 6)
    board.transport.cable.room = None
    frames = rows_of(events + events_for(board, 1))[:, 0]
    assert board.losses == {"rows": (frames[-1] - frames[0]) // 3 + 1 - len(frames)}
    assert board.losses["rows"] > 100 and board.status.overruns == 0


def test_an_exception_is_reported_and_the_board_starts_again():
    board = Board(Rig())
    events_for(board, 1)
    board.transport.app.sampler.pipeline.feed = lambda *_: 1 // 0
    events = events_for(board, 3)
    assert "ZeroDivisionError" in told(events)[0] and "restarted" in told(events)[1]
    assert sum(isinstance(event, Start) for event in events) == 1
    assert rows_of(events)[0, 0] < 12


def test_a_board_that_returns_with_another_config_is_refused():
    board = Board(Rig())
    board.transport.settings["config"] = {**SMALL, "hop": 4}
    board.transport.power_on()
    with pytest.raises(UserError, match="came back with another config: hop"):
        events_for(board, 3)


def test_counters_wrap_unseen():
    rig = Rig()
    rig.clock._start_ms = 2**30 - 1000
    rig.app.stream.header[1:5] = array("i", [2**30 - 20] * 4)
    rig.read()
    rig.app.sampler.pipeline.gap(2**30 - 100)
    board = Board(rig, tell=pytest.fail)
    frames = [next(board)["frame"] for _ in range(100)]
    assert frames[0] < 2**30 < frames[-1] and set(np.diff(frames)) == {3}


def test_requests_that_queued_up_are_answered_once():
    answers = []
    for repeats in (1, 9):
        rig = Rig()
        rig.read()
        rig.write(Session().request() * repeats)
        answers.append(b"".join(rig.read() for _ in range(5)).count(b"fingerprint"))
    assert answers == [1, 1]


def test_a_repeated_answer_brings_no_row_twice():
    rig, session = Rig(), Session()
    rig.write(session.request())
    data = b"".join(rig.read() for _ in range(30))
    assert len(rows_of(session.feed(data))) > 5
    assert not any(isinstance(event, Data) for event in session.feed(data))


def test_stray_bytes_are_no_command():
    board = Board(Rig(), record=True)
    board.transport.write(random.Random(1).randbytes(3000) + b"AT\r#onnor #onnorm ")
    assert not told(events_for(board, 2))


def test_text_mode_is_numbers_only_and_yields_to_a_host():
    config = {**SMALL, "scale": "none", "features": ["sample", "var"]}
    rig = Rig(config, output="text")

    def check_lines(text):
        table = np.loadtxt(text.decode().splitlines(), delimiter=",")
        assert len(table) > 20
        for line in table:
            index = index_of(line[::2])
            window = np.array([frame_at(i) for i in range(index - 7, index + 1)])
            assert line[::2].tolist() == frame_at(index)
            assert np.sqrt(line[1::2]) == pytest.approx(window.std(0), rel=0.002, abs=0.05)

    check_lines(b"".join(rig.read() for _ in range(60)))
    rig.close = lambda: None
    with Board(rig, tell=pytest.fail) as board:
        assert next(board)["frame"] > 90
    rig.read()
    check_lines(b"".join(rig.read() for _ in range(50)))


@pytest.mark.parametrize("fault", ["overrun", "stall"])
def test_text_mode_has_an_empty_line_just_where_rows_are_missing(fault):
    rig = Rig({**SMALL, "scale": "none", "features": ["sample"]}, output="text")
    text = b"".join(rig.read() for _ in range(30))
    if fault == "overrun":
        rig.clock.sleep_ms(4000)
    else:
        rig.cable.room = 0
        text += b"".join(rig.read() for _ in range(300))
        rig.cable.room = None
    text += b"".join(rig.read() for _ in range(30))
    before, after = (
        [index_of(line) for line in np.loadtxt(part.splitlines(), delimiter=",")]
        for part in text.decode().split("\r\n\r\n")
    )
    assert {*np.diff(before), *np.diff(after)} == {3} and after[0] > before[-1] + 100


@pytest.mark.parametrize("hop", [1, 8])
@pytest.mark.parametrize("record", [False, True])
def test_link_load_is_what_is_sent(hop, record):
    rig = Rig({**SMALL, "hop": hop})
    rig.cable.grain = 1
    events_for(Board(rig, record=record), 0.5)
    start, sent = rig.now(), sum(len(rig.read()) for _ in range(200))
    expected = link_load(20, hop, 104.17, 6 * record)
    assert 0.94 * expected < sent / (rig.now() - start) <= expected


def test_a_baseline_outlives_a_power_cut_and_can_be_learned_again():
    rig = Rig(LEARN, noise())
    board = Board(rig)
    assert told(events_for(board, 3)) == ["the baseline is learned and stored"]
    learned = rig.app.sampler.pipeline.baseline()
    rig.power_on()
    board = Board(rig, LEARN, record=True)
    assert board.pipeline.config["constants"] == learned
    assert rows_of(events_for(board, 0.5))[0, 1] == 1

    board = Board(rig, relearn=True, record=True)
    assert "constants" not in board.pipeline.config and rig.store.load() is None
    events_for(board, 3)
    assert rig.store.load()["constants"] == rig.app.sampler.pipeline.baseline() != learned

    rig.settings["config"] = {**LEARN, "accel_range_g": 4}
    rig.power_on()
    board = Board(rig)
    assert "another config" in told(events_for(board, 0.6))[0] and board.status.to_learn


def test_a_damaged_baseline_is_told():
    rig = Rig(LEARN, noise())
    events_for(Board(rig), 3)
    rig.store.medium.cells[20] ^= 1
    rig.power_on()
    assert "baseline is damaged" in told(events_for(Board(rig), 0.1))[0]


def test_only_a_learning_board_can_learn_again():
    rig = Rig()
    for _ in range(60):
        rig.read()
    pipeline = rig.app.sampler.pipeline
    with pytest.raises(UserError, match="no baseline to learn"):
        Board(rig, relearn=True)
    assert pipeline.frame > 90


def test_a_baseline_too_large_to_store_is_told_and_used():
    rig = Rig(LEARN, noise())
    rig.store = Store(Memory(bytearray(20)))
    rig.power_on()
    events = events_for(Board(rig), 3)
    assert "power cut will lose it" in told(events)[0] and rows_of(events)[-1, 1] == 1


def test_a_torn_or_damaged_baseline_is_the_old_or_the_new(tmp_path):
    store = Store(File(str(tmp_path / "baseline")))
    records = []
    for mean in (1111, 2222):
        store.save({"ax": [mean, mean]}, "0123abcd")
        records.append((store.medium.read(), store.load()))
    (old, was), (new, now) = records
    assert now == {"constants": {"ax": [2222, 2222]}, "fingerprint": "0123abcd"}
    for cut in range(len(new) + 1):
        flipped = new[:cut] + b"\x01" + new[cut + 1 :]
        for torn in (new[:cut], new[:cut] + old[cut:], new[:cut] + b"\xff" * 99, flipped):
            store.medium.write(torn)
            assert store.load() in (None, was, now)


def test_drift_alarms_name_the_channel_and_reach_a_late_host():
    config = {**LEARN, "learn_s": 20, "window": 64, "hop": 64}
    rig = Rig(config, noise(lambda index: 200 * (index > 3000)))
    lines = told(events_for(Board(rig), 45))[1:]
    assert lines and all("az" in line and "ax" not in line for line in lines)
    assert told(events_for(Board(rig), 0.1))[-1] == lines[-1]


def test_a_recording_disturbs_neither_learning_nor_a_standing_alarm():
    config = {**LEARN, "learn_s": 10, "window": 64, "hop": 64}
    rig = Rig(config, noise(lambda index: 300 * (index > 1500)))
    events_for(Board(rig), 6)
    board = Board(rig, record=True)
    assert "the baseline is learned and stored" in told(events_for(board, 5))
    events_for(board, 20)
    pipeline = rig.app.sampler.pipeline
    alarms = list(pipeline.alarms)
    events = events_for(Board(rig, record=True), 1)
    assert any(alarms) and list(pipeline.alarms) == alarms and rows_of(events)[0, 0] == 63
    assert "az" in told(events)[-1]


def test_a_recording_whose_state_is_damaged_on_the_link_asks_again():
    rig = Rig(LEARN, noise())
    board = Board(rig, record=True)
    board.poll()
    board.session.detach()
    rig.spoil = lambda data: data[:80] + data[81:]
    (start,) = [event for event in events_for(board, 1) if isinstance(event, Start)]
    assert start.state == start.pipeline.save()


def test_a_recording_without_room_for_the_state_is_refused_and_learning_goes_on(monkeypatch):
    def exhausted(_):
        raise MemoryError

    rig = Rig(LEARN, noise())
    events_for(Board(rig), 1)
    sampler = rig.app.sampler
    left = sampler.pipeline.status[1]
    monkeypatch.setattr(Pipeline, "save", exhausted)
    with pytest.raises(UserError, match="no room to send"):
        Board(rig, record=True)
    assert 0 < sampler.pipeline.status[1] < left


def test_info_alone_turns_words_into_the_values_of_the_rows_file():
    config = {**SMALL, "scale": "none", "features": ["sample", "var", "crest"]}
    board = Board(Rig(config))
    words = rows_of(events_for(board, 1))[-1]
    columns = {
        name: ((word * scale) ** power, unit)
        for word, (name, scale, power, unit) in zip(words, board.info["columns"], strict=True)
    }
    index = index_of([columns[name][0] / 0.000488 + 0.5 for name in ("ax_sample", "ay_sample")])
    window = np.array([frame_at(i) for i in range(index - 7, index + 1)])
    assert columns["gx_sample"] == (pytest.approx(0.07 * window[-1, 3]), "dps")
    assert columns["az_var"] == (pytest.approx((0.000488 * window[:, 2]).var(), rel=0.01), "g^2")
    assert columns["frame"] == (words[0], "") and columns["gz_crest"][1] == ""


def test_the_outbox_hands_machine_code_no_more_than_a_buffer_holds():
    outbox = Outbox(StallingCable())
    outbox.begin()
    for count in (-1, 9):
        with pytest.raises(ValueError, match="holds 8 bytes"):
            outbox.put(region(array("i", [1, 2])), count)
    with pytest.raises(TypeError):
        region(1234)
    for size in range(495, 520):  # about its limit, where escapes and padding overshoot
        outbox.begin()
        outbox.put(region(b"a" * (size % 2) + b"\xc0" * (size // 2)))
        outbox.end()
        assert outbox.flush() == 0
