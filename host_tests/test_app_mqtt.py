"""examples/mqtt_main.py on unix MicroPython, against Mosquitto on loopback."""

import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest

from support import MICROPYTHON, ROOT, run_micropython

# The simulated sensor runs ten times as fast as the wall clock. A file in the folder is a fault.
BOARD = """
import sys
sys.path += [".frozen"]
import asyncio, os, random
from mqtt_main import watch
from onnorm.app import Rows
from onnorm.app.baseline import Memory, Store
from onnorm_host.sim import Bus, Chip, Clock

clock, faults = Clock(), []

def source(index, out, chip):
    out[2] = random.randint(-50, 50) * (4 if "worn" in faults and index > 9000 else 1)

chip = Chip(clock, source)
config = {"preset": "vibration", "channels": ["az"], "learn_s": 10}
parts = {"bus": Bus(chip), "clock": clock, "store": Store(Memory(bytearray(20000)))}
rows = Rows(settings={"board": {}, "config": config}, **parts)
rows.on_gap = lambda frames: print("gap")

def due_ms():
    faults[:] = os.listdir()
    if "loose" in faults:
        chip.unplug()
    clock.sleep_ms(20)
    return 2

rows.due_ms = due_ms
asyncio.run(watch(rows, {"broker": "127.0.0.1", "port": int(sys.argv[-1]), "topic": "plant/pump"}))
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def lines_of(process):
    """A function that waits for the process's next line."""
    lines = queue.Queue()
    threading.Thread(target=lambda: [lines.put(x) for x in process.stdout], daemon=True).start()
    return lambda: lines.get(timeout=90).strip()


@pytest.mark.soak
def test_alarms_faults_and_a_dead_board_reach_a_broker_that_comes_late(tmp_path):
    run_micropython("")  # skips without it
    folders = [f"{sys.prefix}/mosquitto/{name}" for name in ("bin", "sbin")]
    path = os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"])
    broker, subscriber = (shutil.which(name, path=path) for name in ("mosquitto", "mosquitto_sub"))
    if not (broker and subscriber):
        pytest.skip("no Mosquitto: `make soak` installs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    (tmp_path / "conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    (tmp_path / "worn").touch()
    places = {"MICROPYPATH": f"{ROOT / 'firmware'}:{ROOT / 'tools'}:{ROOT / 'examples'}"}

    with ExitStack() as stack:
        command = MICROPYTHON, "-X", "heapsize=4M", "-c", BOARD, port
        board = stack.enter_context(running(*command, cwd=tmp_path, env=places))
        printed = lines_of(board)
        assert printed().startswith("no broker") and printed().startswith("no broker")

        def serve():
            server = running(broker, "-c", tmp_path / "conf", stderr=subprocess.STDOUT)
            server = stack.enter_context(server)
            log = lines_of(server)
            while "running" not in log():
                pass
            listen = subscriber, "-h", "127.0.0.1", "-p", port, "-t", "plant/pump/#", "-v"
            listener = stack.enter_context(running(*listen))
            return server, listener, lines_of(listener)

        def hears(start):
            while not (line := message()).startswith("plant/pump/" + start) or "none" in line:
                pass
            return line

        server, listener, message = serve()
        alarm = hears("alarm ")
        assert "az_" in alarm
        for process in (listener, server):  # the broker forgets all, and misses a fault
            process.kill()
            process.wait()
        (tmp_path / "loose").touch()
        _, _, message = serve()
        heard = {}
        while len(heard) < 3 or heard["plant/pump/fault"] == "none":
            heard.update([message().split(" ", 1)])
        assert heard["plant/pump/fault"] == "the sensor does not answer"
        assert heard["plant/pump/online"] == "yes" and "az_" in heard["plant/pump/alarm"]
        board.kill()
        assert hears("online ") == "plant/pump/online no"
    print(alarm)
