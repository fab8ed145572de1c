"""The time that the Pico's flash takes to change, for which the processor stands still."""

from typing import Any

# Typical times of a Winbond W25Q16JV, by command: a page program, and erases of 4 and 64 KB.
_BUSY_NS = {0x02: 400_000, 0x20: 45_000_000, 0xD8: 150_000_000}


def charge(mcu: Any) -> None:
    """rp2040py's flash is never busy."""
    ssi, apply = mcu.ssi, mcu.ssi._apply_command

    def timed() -> None:
        busy_ns = _BUSY_NS.get(ssi._tx_buffer[0], 0) if ssi._tx_buffer else 0
        apply()
        mcu.clock.tick(busy_ns)

    ssi._apply_command = timed
