"""Rows for a program on the board, by callback or under asyncio, with no serial link."""

from .sampler import Sampler, read_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Rows(Sampler):
    """The flashed config's rows. Each is a view of `pipeline.width` words, which is used again.

    `fingerprint` is the one that a model was trained on: another raises ValueError.
    `settings` takes the place of /onnorm.json; `parts` are those of a Sampler.
    """

    def __init__(
        self, fingerprint: "str | None" = None, settings: "Any" = None, **parts: "Any"
    ) -> None:
        super().__init__(settings or read_settings(), fingerprint, **parts)
        words, width = memoryview(self.pipeline.rows), self.pipeline.width
        self._rows = [words[at : at + width] for at in range(0, len(words), width)]
        self._next = self._made = 0

    def run(
        self,
        on_row: "Callable[[memoryview], object]",
        on_gap: "Callable[[int], object] | None" = None,
    ) -> None:
        """Call `on_row(row)` for each row and `on_gap(frames)` for each loss, until one raises."""
        try:
            while True:
                rows = self.step()
                if on_gap and self.sensor.lost:
                    on_gap(self.sensor.lost)
                for index in range(rows):
                    on_row(self._rows[index])
                self.clock.sleep_ms(self.due_ms())
        except KeyboardInterrupt:
            self.close()  # or the watchdog would reset the board under mpremote
            raise

    def __aiter__(self) -> "Rows":
        return self

    async def __anext__(self) -> memoryview:
        import asyncio

        while self._next == self._made:
            await asyncio.sleep(self.due_ms() / 1000)
            self._next, self._made = 0, self.step()
        self._next += 1
        return self._rows[self._next - 1]

    def __enter__(self) -> "Rows":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
