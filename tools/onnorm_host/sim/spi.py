"""A chip's SPI pins, and a bus to them with the faults of a loose cable."""

from onnorm.sensor.spi import SPIBus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chip import Chip

WIRES = ("sck", "mosi", "miso", "cs")


class SpiPort:
    """The first byte after CS falls is a register, with bit 7 set for a read.

    `loose` names a wire that is off. A line that nothing drives reads as `floating`.
    """

    def __init__(self, chip: "Chip") -> None:
        self.chip = chip
        self.loose, self.floating = "", 0xFF
        self._selected = self._commanded = self._reading = False

    def select(self, level: int) -> None:
        self._selected, self._commanded = not level, False

    def exchange(self, sent: int) -> int:
        """Eight clocks. Returns what came back on MISO."""
        chip, answer = self.chip, self.floating
        if self.loose == "cs" or not chip.awake():
            self._commanded = False  # what follows is taken for a new command
        elif self._selected and chip.spi and self.loose != "sck":
            if self.loose == "mosi":
                sent = self.floating
            if not self._commanded:
                chip.point(sent & 0x7F)
                self._commanded, self._reading = True, sent > 0x7F
            elif self._reading:
                answer = chip.read()
            else:
                chip.write(sent)
        return self.floating if self.loose == "miso" else answer


class SpiBus(SPIBus):
    """The firmware's bus, on a stand-in for `machine.SPI`. Every byte moves the clock on."""

    FAULTS = WIRES + ("reset", "unplug")

    def __init__(self, chip: "Chip", hz: int = 8_000_000) -> None:
        super().__init__(self, self._set_level, hz)
        self.chip, self.port = chip, SpiPort(chip)
        self.unplug_ms, self.floating = 300, 0
        self.transfers = 0
        self._clock: Any = chip.clock
        self._byte_ns = 8_000_000_000 // hz
        self._fault = ""
        self._from = self._until = self._intact = 0

    def inject(self, kind: str, after: int = 0, count: int = 1) -> None:
        """Partway through the transfer that is `after` from now, a wire comes off or power fails.

        The wire is back when `count` transfers have ended. Nothing raises an error.
        """
        if kind not in self.FAULTS:
            raise ValueError("no such fault: " + kind)
        self._fault = kind
        self.floating ^= 0xFF  # high and low by turns
        self._from = self.transfers + after
        self._until = self._from + count

    def write(self, data: "Any") -> None:
        for byte in data:
            self._exchange(byte)

    def readinto(self, data: "Any") -> None:
        # A fault in the last 14 bytes of a read, and gone by the next, leaves no trace on SPI.
        if self.transfers == self._from:
            self._intact = self.transfers * 7919 % max(len(data) - 14, 1)
        for at in range(len(data)):
            data[at] = self._exchange(0)

    def _set_level(self, level: int) -> None:
        self._clock.ns += 20_000  # the interpreter's time
        self.port.select(level)
        self._intact = self.transfers % 2 if self.transfers == self._from else 0
        if level:
            self.transfers += 1
            if not self._from <= self.transfers < self._until:
                self.port.loose = ""

    def _exchange(self, sent: int) -> int:
        self._clock.ns += self._byte_ns
        if not self._intact and self._from <= self.transfers < self._until:
            if self._fault in WIRES:
                self.port.loose, self.port.floating = self._fault, self.floating
            else:
                self.chip.unplug(self.unplug_ms if self._fault == "unplug" else 0)
        self._intact -= 1
        return self.port.exchange(sent)
