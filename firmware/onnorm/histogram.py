"""Quantiles and counts over spans too long to store, in fixed memory.

Bins are one count wide near a channel's centre and widen with the distance from it, as floats do
away from 0. They cover all of int16 from the start, so no drift or spike leaves the range or
coarsens another bin. The centre is the median of the first 31 samples.

A channel's state is unsigned 16-bit words, with samples in offset binary:

    held, 65535 - least, greatest, the first 31 samples sorted, then three words for each bin
"""

from ._viper import const, micropython, ptr16
from .fixedpoint.buffers import checked, frame_count, u16_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Iterator, Sequence

_LEAST = const(1)
_GREATEST = const(2)
_FIRST = const(3)
_HELD = const(31)
_CENTRE = const(18)  # _FIRST + _HELD // 2
_BINS = const(34)  # _FIRST + _HELD
_MILLION = const(1000000)


@micropython.viper
def _count(state: ptr16, frames: ptr16, end: int, channels: int, steps: int, side: int):
    """Count the samples frames[:end]. A channel has `side` bins on either side of its centre.

    Exact for any int16, and no intermediate but an index passes 2**17. A bin's three words hold
    2**48 samples, which take 5,000 years at 1,667 Hz. No allocation.
    """
    twice = steps + steps
    base = 0
    for channel in range(channels):
        held = state[base]
        least = state[base + _LEAST] ^ 0xFFFF
        greatest = state[base + _GREATEST]
        centre = state[base + _CENTRE]
        above = base + _BINS + 3 * side
        i = channel
        while i < end:
            x = (frames[i] ^ 0x8000) & 0xFFFF
            i += channels
            if x < least:
                least = x
            if x > greatest:
                greatest = x
            if held < _HELD:
                at = base + _FIRST + held
                while at > base + _FIRST:
                    if state[at - 1] <= x:
                        break
                    state[at] = state[at - 1]
                    at -= 1
                state[at] = x
                held += 1
                centre = state[base + _CENTRE]
                continue
            x -= centre
            sign = x >> 16
            x ^= sign  # -1, -2, ... mirror 0, 1, ...
            at = 0
            while x >= twice:
                x >>= 1
                at += steps
            at = above + 3 * ((at + x) ^ sign)
            x = state[at] + 1
            if x >> 16:
                state[at] = 0
                at += 1
                x = state[at] + 1
                if x >> 16:
                    state[at] = 0
                    at += 1
                    x = state[at] + 1
            state[at] = x & 0xFFFF
        state[base] = held
        state[base + _LEAST] = least ^ 0xFFFF
        state[base + _GREATEST] = greatest
        base = above + 3 * side


class Histogram:
    """The distribution of each channel since the start, or since `reset`.

    A quantile errs by at most its distance from the channel's centre, over 2 * `steps`. `feed`
    and `reset` allocate nothing; the questions do. All answers are integers, in counts.
    """

    def __init__(
        self, channels: "Sequence[str]" = ("ax", "ay", "az", "gx", "gy", "gz"), steps: int = 16
    ):
        """`steps` is the number of bins for each doubling of the distance from the centre."""
        listed = isinstance(channels, (list, tuple)) and all(isinstance(c, str) for c in channels)
        if not (listed and 1 <= len(set(channels)) == len(channels) <= 16):
            raise ValueError("channels is %r; give a list of 1 to 16 distinct names" % (channels,))
        powers = [1 << bits for bits in range(9)]
        if steps not in powers:
            raise ValueError("steps is %r; use a power of two from 1 to 256" % (steps,))
        self.channels = tuple(channels)
        self.steps = int(steps)
        self._side = (17 - powers.index(steps)) * self.steps
        self._size = _BINS + 6 * self._side
        self._state = u16_zeros(self._size * len(channels))

    def feed(self, frames: "array[int]", count: "int | None" = None) -> None:
        """Take interleaved array("h") frames: all of them, or the first `count`."""
        width = len(self.channels)
        frames = checked(frames)
        end = frame_count(frames, count, width) * width
        _count(self._state, frames, end, width, self.steps, self._side)

    def reset(self) -> None:
        """Forget everything, the centres too."""
        state = self._state
        for i in range(len(state)):
            state[i] = 0

    @property
    def n(self) -> int:
        """The number of frames taken."""
        return sum(count for _, _, count in self.bins(self.channels[0]))

    def centre(self, channel: str) -> int:
        """The value about which the channel's bins are finest. It is final after 31 frames."""
        base = self._base(channel)
        if not self._state[base]:
            raise ValueError("the histogram is empty; feed it first")
        return self._state[base + _FIRST + self._state[base] // 2] - 0x8000

    def bins(self, channel: str) -> "Iterator[tuple[int, int, int]]":
        """(low, high, count) of each bin that holds samples, rising; both ends are included."""
        state, steps, side, base = self._state, self.steps, self._side, self._base(channel)
        if not state[base]:
            return
        centre = self.centre(channel)
        least = 0x7FFF - state[base + _LEAST]
        greatest = state[base + _GREATEST] - 0x8000
        first = [state[base + _FIRST + i] - 0x8000 for i in range(state[base])]
        low = centre - 0x10000
        for index in range(-side, side):
            high = low + (1 << max(0, max(index, -1 - index) // steps - 1)) - 1
            at = base + _BINS + 3 * (side + index)
            count = state[at] + (state[at + 1] << 16) + (state[at + 2] << 32)
            while first and first[0] <= high:
                first.pop(0)
                count += 1
            if count:
                yield max(low, least), min(high, greatest), count
            low = high + 1

    def quantile(self, channel: str, q: float) -> int:
        """The sample of rank floor(q * (n - 1)), within the error bound; exact at 0 and 1.

        `q` is rounded to six decimals, so that all runtimes agree.
        """
        if not 0 <= q <= 1:
            raise ValueError("q is %r; use 0 to 1, such as 0.99 for the 99th percentile" % q)
        self.centre(channel)  # refuses an empty histogram
        bins = list(self.bins(channel))
        last = sum(count for _, _, count in bins) - 1
        rank = round(q * _MILLION) * last // _MILLION
        if rank == 0:
            return bins[0][0]
        if rank == last:
            return bins[-1][1]
        for low, high, count in bins:  # noqa: B007
            rank -= count
            if rank < 0:
                break
        return (low + high) // 2

    def count(self, channel: str, low: int = -32768, high: int = 32767) -> "tuple[int, int]":
        """(at least, at most) so many samples lay from `low` to `high`, both included."""
        if not low <= high:
            raise ValueError("low is %r and high is %r; give the lower first" % (low, high))
        certain = possible = 0
        for start, stop, count in self.bins(channel):
            if start <= high and stop >= low:
                possible += count
                if start >= low and stop <= high:
                    certain += count
        return certain, possible

    def save(self) -> bytes:
        """The whole state, versioned and checksummed."""
        from .envelope import pack

        return pack(self._identity(), (self._state,))

    def restore(self, data: bytes) -> None:
        """Continue from `save`. Damaged data, or another histogram's, raises ValueError."""
        from .envelope import unpack

        unpack(data, self._identity(), (self._state,))

    def _identity(self) -> str:
        return "histogram 1, %d steps: %s" % (self.steps, " ".join(self.channels))

    def _base(self, channel: str) -> int:
        if channel not in self.channels:
            raise ValueError("no channel %r; use one of %s" % (channel, " ".join(self.channels)))
        return self.channels.index(channel) * self._size
