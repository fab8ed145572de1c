"""The emulator's engine. It runs in one thread, and never ahead of the wall clock."""

import pickle
import select
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rp2040py.boards import BOARDS, build_rp2040_from_spec
from rp2040py.device.bootrom import BOOTROM_B1
from rp2040py.device.load_flash import load_uf2
from rp2040py.execute_batch import execute_batch
from rp2040py.utils.logging import ConsoleLogger, LogLevel

from ..sim import Chip
from . import filesystems, flash, usb, wiring

_FLASH_BYTES = 2 << 20
_USB_POLL_NS = 250_000
_LEAD_S = 0.005  # how far the board's time may run ahead


class Machine:
    """`sensor` holds the arguments of `sim.Chip`, less its clock; None leaves the bus empty."""

    def __init__(
        self, image: Path, files: Mapping[str, bytes], sensor: Mapping[str, Any] | None
    ) -> None:
        mcu: Any = build_rp2040_from_spec(BOARDS["pico"])
        for name in (f"{verb}_uint{bits}" for verb in ("read", "write") for bits in (8, 16, 32)):
            # The compiled core looks these up at each memory access. Bound once, it runs twice
            # as fast.
            setattr(mcu, name, getattr(mcu, name))
        self.rp2040 = mcu
        self.clock = mcu.clock
        self.stopped = False  # this, `rp2040` and `clock` are what `execute_batch` reads
        mcu.load_bootrom(BOOTROM_B1)
        mcu.logger = ConsoleLogger(LogLevel.ERROR, False)
        load_uf2(image, mcu)
        self.circuitpython = b"Adafruit CircuitPython" in bytes(mcu.flash[:_FLASH_BYTES])
        start = 0x100000 if self.circuitpython else 0xA0000
        make = filesystems.fat if self.circuitpython else filesystems.littlefs
        disk = make(files, _FLASH_BYTES - start)
        mcu.flash[start : start + len(disk)] = disk
        self.usb = usb.Host(mcu.usb_ctrl, 2 if self.circuitpython else 1)
        self.chip = Chip(wiring.Time(self.clock), **(sensor or {}))
        if sensor is None:
            self.chip.unplug()
        wiring.Controller(mcu, self.chip)
        wiring.SpiController(mcu, self.chip)
        wiring.Pins(mcu, self.chip)
        flash.charge(mcu)
        bite = self.clock.create_alarm(lambda: self._reset(watchdog=True))
        mcu.watchdog.on_watchdog_trigger = lambda: bite.schedule(0)  # between two instructions
        self._pio = mcu.pio
        self._restore_pio = self.clock.create_alarm(lambda: setattr(mcu, "pio", self._pio))
        self._poll = self.clock.create_alarm(self._poll_usb)
        self._epoch = time.monotonic()
        self._poll_usb()
        mcu.leave_reset()

    def step(self) -> None:
        """Run for a few milliseconds."""
        mcu = self.rp2040
        if all(block.stopped for block in self._pio):
            # The batch asks each PIO block that it sees at its start about every instruction.
            mcu.pio = ()
            self._restore_pio.schedule(0)
        if self.circuitpython and not self.usb.enabled:
            self.clock.tick(20e6)  # skip the second that it spins, waiting for a safe-mode reset
        execute_batch(self, 1)  # type: ignore[arg-type]
        mcu.pio = self._pio

    def power_cycle(self) -> None:
        self.chip.reset()
        self._reset(watchdog=False)
        self.rp2040.watchdog.reset()

    def seconds(self) -> float:
        return self.clock.nanos / 1e9

    def play(self, source: Any) -> None:
        self.chip.source = source

    def pin(self, number: int) -> int | None:
        """The level to which the board drives a GPIO; None if it floats."""
        gpio = self.rp2040.gpio[number]
        return int(gpio.output_value) if gpio.output_enable else None

    def _reset(self, watchdog: bool) -> None:
        self.rp2040.pio = self._pio
        self.rp2040.watchdog.write_uint32(0, 0)  # a reset stops it
        self.rp2040.enter_reset(from_watchdog=watchdog)
        self.rp2040.leave_reset()

    def _poll_usb(self) -> None:
        self._poll.schedule(_USB_POLL_NS)
        self.usb.service()
        lead = self.clock.nanos / 1e9 - (time.monotonic() - self._epoch)
        if lead > _LEAD_S:
            time.sleep(lead)
        elif lead < -0.1:  # time that was lost to heavy work is not made up
            self._epoch -= lead + 0.1


def serve() -> None:
    """Run for a `Pico` in the parent process, until that closes our standard input."""
    orders = sys.stdin.buffer
    machine = Machine(*pickle.load(orders))
    print(*(port.name for port in machine.usb.ports), flush=True)
    while True:
        machine.step()
        if select.select([orders], [], [], 0)[0]:
            try:
                name, arguments = pickle.load(orders)
            except EOFError:
                return
            owner = machine if hasattr(machine, name) else machine.chip
            print(getattr(owner, name)(*arguments), flush=True)


if __name__ == "__main__":
    serve()
