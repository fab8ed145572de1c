"""Virtual time."""

_WRAP = 1 << 30


class Clock:
    """Like MicroPython's `time` module, but time passes only by sleeping or on the bus."""

    def __init__(self, start_ms: int = 0) -> None:
        self.ns = 0
        self._start_ms = start_ms

    def ticks_ms(self) -> int:
        return (self.ns // 1_000_000 + self._start_ms) % _WRAP

    def ticks_us(self) -> int:
        return (self.ns // 1000 + self._start_ms * 1000) % _WRAP

    def ticks_add(self, ticks: int, delta: int) -> int:
        return (ticks + delta) % _WRAP

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _WRAP // 2) % _WRAP - _WRAP // 2

    def sleep_ms(self, ms: int) -> None:
        self.ns += max(ms, 0) * 1_000_000

    def sleep_us(self, us: int) -> None:
        self.ns += max(us, 0) * 1000
