"""For the board: another sensor's integers through Pipeline. Here, a current clamp on GP26.

It prints the time in seconds, then how unusual the current's size and its mains hum are.
"""

import time
from array import array

from machine import ADC, Pin

from onnorm import Pipeline

CONFIG = {
    "channels": ["current"],
    "rate_hz": 200,
    "window": 100,
    "hop": 100,
    "features": ["std", "50Hz"],
    "scale": "features",
    "memory_s": 60,
    "warmup": 20,
}


def main() -> None:
    adc = ADC(Pin(26))
    pipeline = Pipeline(CONFIG, block=1)
    frame = array("h", [0])  # one sample of each channel
    divisors = [1 << shift for shift, _, _ in pipeline.formats()]
    print("seconds", *pipeline.columns[2:])

    period = round(1_000_000 / pipeline.rate_hz)
    due = time.ticks_us()
    while True:
        missed = time.ticks_diff(time.ticks_us(), due) // period
        if missed > 0:  # say so, or a window would span the hole as if it were whole
            pipeline.gap(missed)
            due = time.ticks_add(due, missed * period)
        time.sleep_us(max(0, time.ticks_diff(due, time.ticks_us())))
        due = time.ticks_add(due, period)

        frame[0] = adc.read_u16() - 32768  # a frame holds signed 16-bit numbers
        if pipeline.feed(frame) and pipeline.rows[1]:  # a row, and it is ready
            scores = [pipeline.rows[i] / divisors[i] for i in range(2, pipeline.width)]
            print(pipeline.rows[0] / pipeline.rate_hz, *scores)


if __name__ == "__main__":
    main()
