"""A sensor of your own: a current clamp on the Pico's GP26, biased to half of 3.3 V.

onnorm flash --source examples/current_clamp.py --config examples/current_clamp.json
"""

from machine import ADC, Pin

from onnorm.sensor.source import Source


class CurrentClamp(Source):
    channels = ("current",)

    def __init__(self, config: dict) -> None:
        self.adc = ADC(Pin(26))

    def read(self, frame: list) -> None:
        frame[0] = self.adc.read_u16() - 32768  # a sample is a signed 16-bit number
