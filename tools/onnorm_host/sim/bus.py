"""An I2C bus with one chip on it, and the faults of a loose cable."""

from errno import EIO, ETIMEDOUT

from onnorm.sensor.bus import Bus as Interface

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .chip import Chip


class Bus(Interface):
    """Like `machine.I2C` on a Pico. Every byte moves the chip's `Clock` on by 9 bus clocks."""

    FAULTS = ("nack", "timeout", "short", "stuck", "reset", "unplug")

    def __init__(self, chip: "Chip", hz: int = 400_000) -> None:
        self.chip = chip
        self.bytes_per_s = hz // 9
        self.unplug_ms = 300
        self.transfers = 0
        self._clock: Any = chip.clock
        self._bit_ns = 1_000_000_000 // hz
        self._fault = ""
        self._from = self._until = 0
        self._stuck = False

    def inject(self, kind: str, after: int = 0, count: int = 1) -> None:
        """Spoil `count` transfers, starting `after` transfers from now.

        nack, timeout: the transfer fails whole. short: it times out partway. stuck: so does
        every transfer until `recover`. reset, unplug: the chip loses power partway, for a moment
        or for `unplug_ms`; the rest of a read is 0xFF, and no error is raised.
        """
        if kind not in self.FAULTS:
            raise ValueError("no such fault: " + kind)
        self._fault = kind
        self._from = self.transfers + after
        self._until = self._from + count

    def recover(self) -> None:
        """Nine clock pulses and a stop."""
        self._clock.ns += 10 * self._bit_ns
        self._stuck = False

    def writeto_mem(self, address: int, register: int, data: "bytes | bytearray") -> None:
        self._transfer(address, register, data, False)

    def readfrom_mem_into(
        self, address: int, register: int, data: "bytearray | memoryview"
    ) -> None:
        self._transfer(address, register, data, True)

    def _transfer(self, address: int, register: int, data: "Any", reading: bool) -> None:
        chip, clock, byte_ns = self.chip, self._clock, 9 * self._bit_ns
        fault = self._fault if self._from <= self.transfers < self._until else ""
        self.transfers += 1
        if self._stuck or fault == "timeout":
            self._time_out()
        clock.ns += byte_ns + 2 * self._bit_ns
        if fault == "nack" or not chip.select(address, False):
            raise OSError(EIO)
        clock.ns += byte_ns
        chip.write(register)
        if reading:
            clock.ns += byte_ns + self._bit_ns
            chip.select(address, True)
        moved = self.transfers * 7919 % len(data) if fault else len(data)
        for i in range(moved):
            clock.ns += byte_ns
            if reading:
                data[i] = chip.read()
            else:
                chip.write(data[i])
        if fault in ("short", "stuck"):
            self._stuck = fault == "stuck"
            self._time_out()
        if fault:
            chip.unplug(self.unplug_ms if fault == "unplug" else 0)
            if not reading:
                raise OSError(EIO)
            for i in range(moved, len(data)):
                clock.ns += byte_ns
                data[i] = 0xFF

    def _time_out(self) -> None:
        self._clock.ns += 50_000_000
        raise OSError(ETIMEDOUT)
