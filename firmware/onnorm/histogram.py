"""Quantiles and counts over spans too long to store, in fixed memory.

Bins are one count wide near a channel's centre and widen with the distance from it, as floats do
away from 0. They cover all of int16 from the start, so no drift or spike leaves the range or
coarsens another bin. The centre is the median of the first 31 samples.

The signal may settle far from there, so a zoom of one-count bins also follows the value near which
most samples lie. It only tells where in a wide bin they were, so moving it loses no sample.

Samples are in offset binary. A channel's state is unsigned 16-bit words:

    held, 65535 - least, greatest, the first 31 samples sorted, then a counter for each bin
"""

from ._viper import const, micropython, ptr16, ptr32
from .fixedpoint.buffers import checked, frame_count, i32_zeros, u16_zeros

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Iterator, Sequence

    Bin = tuple[int, int, int]

_HELD = const(0)
_LEAST = const(1)
_GREATEST = const(2)
_FIRST = const(3)
_MOST_HELD = const(31)
_CENTRE = const(18)  # _FIRST + _MOST_HELD // 2
_BINS = const(34)  # _FIRST + _MOST_HELD
_COUNTER = const(3)  # words: 2**48 samples take 5,000 years at 1,667 Hz

_START = const(0)  # of a zoom: its lowest value, plus its width
_VOTES = const(1)  # samples that fell inside it, less those that fell outside
_ZOOM_WORDS = const(2)
_ZOOM_STEPS = const(8)  # its width, in `steps`
_FIRST_VOTES = const(256)  # spreads the cost of a move over as many samples
_MOST_VOTES = const(0x3FFFFFFF)

_MILLION = const(1000000)


@micropython.viper
def _zero(words: ptr16, start: int, count: int):
    for at in range(start, start + count):
        words[at] = 0


@micropython.viper
def _increment(words: ptr16, counter: int):
    """Add 1 to the counter whose lowest word is words[counter]."""
    for at in range(counter, counter + _COUNTER):
        word = words[at] + 1 & 0xFFFF
        words[at] = word
        if word:
            break


@micropython.viper
def _hold(state: ptr16, base: int, sample: int):
    """Insert one of a channel's first samples among the others, in order."""
    at = base + _FIRST + state[base + _HELD]
    while at > base + _FIRST and state[at - 1] > sample:
        state[at] = state[at - 1]
        at -= 1
    state[at] = sample
    state[base + _HELD] += 1


@micropython.viper
def _bin(offset: int, steps: int) -> int:
    """The bin of centre + offset. Offsets and bins -1, -2, ... mirror 0, 1, ..."""
    mantissa = offset if offset >= 0 else -1 - offset
    octave = 0
    while mantissa >= 2 * steps:
        mantissa >>= 1
        octave += 1
    index = octave * steps + mantissa
    return index if offset >= 0 else -1 - index


@micropython.viper
def _count(
    state: ptr16, base: int, side: int, steps: int, frames: ptr16, at: int, end: int, by: int
):
    """Count frames[at:end:by] in the channel at `base`, which has `side` bins on either side.

    Exact for any int16, and no intermediate but an index passes 2**17.
    """
    while at < end:
        sample = (frames[at] ^ 0x8000) & 0xFFFF
        if 0xFFFF - sample > state[base + _LEAST]:
            state[base + _LEAST] = 0xFFFF - sample
        if sample > state[base + _GREATEST]:
            state[base + _GREATEST] = sample
        if state[base + _HELD] < _MOST_HELD:
            _hold(state, base, sample)
        else:
            index = side + int(_bin(sample - state[base + _CENTRE], steps))
            _increment(state, base + _BINS + _COUNTER * index)
        at += by


@micropython.viper
def _zoom(zooms: ptr32, fine: ptr16, width: int, frames: ptr16, channel: int, end: int, by: int):
    """Count frames[channel:end:by] in the channel's `width` one-count bins.

    By Boyer and Moore's majority vote, the zoom starts afresh about a sample once more samples have
    missed it than hit it.
    """
    start = zooms[_ZOOM_WORDS * channel + _START]
    votes = zooms[_ZOOM_WORDS * channel + _VOTES]
    counters = _COUNTER * width * channel
    at = channel
    while at < end:
        place = ((frames[at] ^ 0x8000) & 0xFFFF) + width
        if not votes:
            start = place - (width >> 1)
            votes = _FIRST_VOTES
            _zero(fine, counters, _COUNTER * width)
        if place < start or place >= start + width:
            votes -= 1
        else:
            _increment(fine, counters + _COUNTER * (place - start))
            if votes < _MOST_VOTES:
                votes += 1
        at += by
    zooms[_ZOOM_WORDS * channel + _START] = start
    zooms[_ZOOM_WORDS * channel + _VOTES] = votes


@micropython.viper
def _take(
    frames: ptr16,
    end: int,
    channels: int,
    state: ptr16,
    side: int,
    steps: int,
    zooms: ptr32,
    fine: ptr16,
):
    """Count the samples frames[:end]."""
    for channel in range(channels):
        base = channel * (_BINS + 2 * _COUNTER * side)
        _count(state, base, side, steps, frames, channel, end, channels)
        _zoom(zooms, fine, _ZOOM_STEPS * steps, frames, channel, end, channels)


def _counter(words: "array[int]", at: int) -> int:
    return words[at] + (words[at + 1] << 16) + (words[at + 2] << 32)


def _ranked(pieces: "list[Bin]", rank: int, end: int) -> int:
    """The sample of that rank, if all samples lay at the low (0) or high (1) end of their piece."""
    pieces.sort(key=lambda piece: piece[end])
    for piece in pieces:
        rank -= piece[2]
        if rank < 0:
            break
    return piece[end]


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
        self._width = len(channels)
        self.steps = self._steps = int(steps)
        self._side = (17 - powers.index(steps)) * self.steps
        self._size = _BINS + 2 * _COUNTER * self._side
        self._state = u16_zeros(self._size * self._width)
        self._zoom_width = _ZOOM_STEPS * self.steps
        self._zooms = i32_zeros(_ZOOM_WORDS * self._width)
        self._fine = u16_zeros(_COUNTER * self._zoom_width * self._width)

    def feed(self, frames: "array[int]", count: "int | None" = None) -> None:
        """Take interleaved array("h") frames: all of them, or the first `count`."""
        if count is not None and count != int(count):
            raise ValueError("count is %r; give a whole number of frames" % count)
        frames, width = checked(frames), self._width
        end = int(frame_count(frames, count, width)) * width
        if end:
            _take(frames, end, width, self._state, self._side, self._steps, self._zooms, self._fine)

    def reset(self) -> None:
        """Forget everything, the centres too."""
        _zero(self._state, 0, len(self._state))
        self._forget_zooms()

    def _forget_zooms(self) -> None:
        _zero(self._fine, 0, len(self._fine))
        for at in range(len(self._zooms)):
            self._zooms[at] = 0

    @property
    def n(self) -> int:
        """The number of frames taken."""
        return sum(count for _, _, count in self.bins(self.channels[0]))

    def centre(self, channel: str) -> int:
        """The value about which the channel's bins are finest. It is final after 31 frames."""
        base = self._base(channel)
        if not self._state[base + _HELD]:
            raise ValueError("the histogram is empty; feed it first")
        return self._state[base + _FIRST + self._state[base + _HELD] // 2] - 0x8000

    def bins(self, channel: str) -> "Iterator[Bin]":
        """(low, high, count) of each bin that holds samples, rising; both ends are included."""
        state, steps, side, base = self._state, self.steps, self._side, self._base(channel)
        if not state[base + _HELD]:
            return
        centre = self.centre(channel)
        least = 0x7FFF - state[base + _LEAST]
        greatest = state[base + _GREATEST] - 0x8000
        first = [state[base + _FIRST + i] - 0x8000 for i in range(state[base + _HELD])]
        low = centre - 0x10000
        for index in range(-side, side):
            high = low + (1 << max(0, max(index, -1 - index) // steps - 1)) - 1
            count = _counter(state, base + _BINS + _COUNTER * (side + index))
            while first and first[0] <= high:
                first.pop(0)
                count += 1
            if count:
                yield max(low, least), min(high, greatest), count
            low = high + 1

    def _pieces(self, channel: str) -> "Iterator[Bin]":
        """As `bins`, with the samples that the zoom saw taken out and given exactly."""
        index, width = self._base(channel) // self._size, self._zoom_width
        start = self._zooms[_ZOOM_WORDS * index + _START] - width - 0x8000
        for low, high, count in self.bins(channel):
            for value in range(max(low, start), min(high + 1, start + width)):
                exact = _counter(self._fine, _COUNTER * (index * width + value - start))
                if exact:
                    count -= exact
                    yield value, value, exact
            if count:
                yield low, high, count

    def quantile(self, channel: str, q: float) -> int:
        """The sample of rank floor(q * (n - 1)), within the error bound; exact at 0 and 1.

        `q` is rounded to six decimals, so that all runtimes agree.
        """
        if not 0 <= q <= 1:
            raise ValueError("q is %r; use 0 to 1, such as 0.99 for the 99th percentile" % q)
        self.centre(channel)  # refuses an empty histogram
        pieces = list(self._pieces(channel))
        last = sum(count for _, _, count in pieces) - 1
        rank = round(q * _MILLION) * last // _MILLION
        low, high = _ranked(pieces, rank, 0), _ranked(pieces, rank, 1)
        return low if rank == 0 else high if rank == last else (low + high) // 2

    def count(self, channel: str, low: int = -32768, high: int = 32767) -> "tuple[int, int]":
        """(at least, at most) so many samples lay from `low` to `high`, both included."""
        if not low <= high:
            raise ValueError("low is %r and high is %r; give the lower first" % (low, high))
        certain = possible = 0
        for start, stop, count in self._pieces(channel):
            if start <= high and stop >= low:
                possible += count
                if start >= low and stop <= high:
                    certain += count
        return certain, possible

    def save(self) -> bytes:
        """The whole state, versioned and checksummed."""
        from .envelope import pack

        return pack(self._identity(2), (self._state, self._zooms, self._fine))

    def restore(self, data: bytes) -> None:
        """Continue from `save`. Damaged data, or another histogram's, raises ValueError."""
        from .envelope import unpack

        try:
            unpack(data, self._identity(2), (self._state, self._zooms, self._fine))
        except ValueError:  # the first layout had no zoom
            unpack(data, self._identity(1), (self._state,))
            self._forget_zooms()

    def _identity(self, layout: int) -> str:
        return "histogram %d, %d steps: %s" % (layout, self.steps, " ".join(self.channels))

    def _base(self, channel: str) -> int:
        if channel not in self.channels:
            raise ValueError("no channel %r; use one of %s" % (channel, " ".join(self.channels)))
        return self.channels.index(channel) * self._size
