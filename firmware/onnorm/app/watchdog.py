"""The chip's watchdog, with a way to stop it: after Ctrl-C nothing would feed it."""

import sys

_CIRCUITPYTHON = sys.implementation.name == "circuitpython"


class Watchdog:
    def __init__(self, seconds: float) -> None:
        if _CIRCUITPYTHON:
            from microcontroller import watchdog as timer
            from watchdog import WatchDogMode

            timer.timeout = seconds
            timer.mode = WatchDogMode.RESET
        else:
            from machine import WDT

            timer = WDT(timeout=int(seconds * 1000))
        self.timer = timer
        self.feed = timer.feed

    def stop(self) -> None:
        if _CIRCUITPYTHON:
            self.timer.mode = None
            return
        import machine

        if sys.platform == "rp2":
            # machine.WDT has no stop. Write ENABLE to the clearing alias of WATCHDOG_CTRL.
            newer = "RP2350" in sys.implementation._machine
            machine.mem32[(0x400D8000 if newer else 0x40058000) + 0x3000] = 1 << 30
        else:
            machine.WDT(timeout=(1 << 30) - 1)  # an ESP32 takes a new time-out: twelve days
