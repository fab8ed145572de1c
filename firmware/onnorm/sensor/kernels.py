"""From FIFO bytes to frames. Neither kernel allocates, and every intermediate is below 2**30."""

from .._viper import micropython, ptr8, ptr16, ptr32


@micropython.viper
def unpack(raw: ptr8, frames: ptr16, layout: ptr8, first: int, count: int) -> int:
    """Write `count` frames of `raw` from frame `first` on. Returns 0 if a tag is out of place.

    `layout` holds the channels and the bytes in a frame, a mask of the sensor tags that may open
    one (0 if there are no tags), and each channel's offset: when the gyro's word comes first,
    then when the accelerometer's does. The two words of a frame share their time slot's counter.
    """
    width = layout[0]
    size = layout[1]
    tags = layout[2]
    out = first * width
    at = 0
    end = count * size
    while at < end:
        place = 3
        if tags:
            tag = raw[at]
            if not (tags >> (tag >> 3)) & 1:
                return 0
            if size == 14 and (tag ^ raw[at + 7]) & 0xFE != 0x18:
                return 0
            if tag & 0x10:
                place += width
        stop = out + width
        while out < stop:
            low = at + layout[place]
            frames[out] = (raw[low] | (raw[low + 1] ^ 0x80) << 8) - 0x8000
            place += 1
            out += 1
        at += size
    return 1


@micropython.viper
def count_clipped(frames: ptr16, clipped: ptr32, width: int, count: int) -> int:
    """Add each channel's samples within 16 counts of full scale to `clipped`, modulo 2**30."""
    at = 0
    end = count * width
    while at < end:
        if (frames[at] - 0x7FF0) & 0xFFFF < 32:
            channel = at % width
            clipped[channel] = (clipped[channel] + 1) & 0x3FFFFFFF
        at += 1
    return 0
