"""Dense networks with ReLU between their layers and softmax at the end. One layer is linear.

The tables are the number of layers and of inputs; for each input its `low`; for each its `power`;
then for each layer its width and shift, its biases, and its weights neuron by neuron. Weights and
powers are 16-bit, and the rest 32-bit.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import row_count, row_width
from ..fixedpoint.arithmetic import greatest, int16, int30, least
from ..fixedpoint.buffers import i32_zeros
from .decision import FEATURES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from .stored import Tables

TOP = const(32767)  # what a layer reads lies between 0 and this
MOST_WEIGHT = const(65535)  # the sum of a neuron's |weights|, so that its total fits 32 bits
REACH = const(1 << 28)  # the most that a low or a bias lies from 0
LEAST_SHIFT = const(4)
MOST_POWER = const(13)
LOGIT_BITS = const(12)  # the last layer gives base-2 logits with this many fraction bits
_MOST_LAYERS = const(8)
_MOST_NEURONS = const(512)


@micropython.viper
def _limited(value: int) -> int:
    return int(least(greatest(value, 0), TOP))


@micropython.viper
def _quantize(ctx: ptr32, rows: ptr32, lows: ptr32, powers: ptr16, out: ptr32, inputs: int):
    """x = (word - low) * 2**power, rounded down and limited to 0..TOP."""
    for row in range(int(row_count(ctx))):
        first = row * int(row_width(ctx)) + int(FEATURES)
        for at in range(inputs):
            above = int(int30(rows[first + at])) - int(int30(lows[at]))
            power = int(int16(powers[at]))
            x = above >> 0 - power if power < 0 else int(_limited(above)) << power
            out[row * inputs + at] = int(_limited(x))


@micropython.viper
def _dot(weights: ptr16, values: ptr32, weight: int, value: int, count: int, shift: int) -> int:
    """The sum of `count` products from these two places on, shifted right."""
    total = 0
    for step in range(count):
        total += int(int16(weights[weight + step])) * values[value + step]
    return total >> shift


@micropython.viper
def _layer(
    ctx: ptr32,
    values: ptr32,
    weights: ptr16,
    biases: ptr32,
    out: ptr32,
    inputs: int,
    neurons: int,
    shift: int,
    hidden: int,
):
    """y = (weights . x >> shift) + bias, within 2**29; in a hidden layer, limited to 0..TOP."""
    for row in range(int(row_count(ctx))):
        for neuron in range(neurons):
            y = int(_dot(weights, values, neuron * inputs, row * inputs, inputs, shift))
            y += int(int30(biases[neuron]))
            out[row * neurons + neuron] = int(_limited(y)) if hidden else y


@micropython.viper
def _halved(times: int) -> int:
    """2**-times in Q15, for `times` of 0 or more in Q12; right to 0.3% of 2**-floor(times)."""
    whole, part = times >> int(LOGIT_BITS), times & 4095
    return 32768 - (part * (22016 - (part * 11 >> 3)) >> 12) >> whole if whole < 16 else 0


@micropython.viper
def _softmax(ctx: ptr32, scores: ptr32, classes: int):
    """Turn each logit into 2**(logit - the row's greatest), in Q15."""
    for row in range(int(row_count(ctx))):
        first = row * classes
        top = int(int30(scores[first]))
        for label in range(1, classes):
            top = int(greatest(top, int30(scores[first + label])))
        for label in range(classes):
            scores[first + label] = int(_halved(top - int(int30(scores[first + label]))))


def build(plan: "Plan", tables: "Tables", inputs: int, classes: int) -> "array[int]":
    """Add the steps, and return where they leave each row's scores."""
    layers, count = tables.take("i", 2)
    tables.require(count == inputs and 0 < layers <= _MOST_LAYERS, "they do not fit the row")
    lows, powers = tables.take("i", inputs), tables.take("h", inputs)
    tables.require(max(map(abs, lows)) <= REACH, "an input's range is too wide")
    tables.require(max(map(abs, powers)) <= MOST_POWER, "an input's scale is too large")
    values = i32_zeros(plan.most_rows * inputs)
    plan.step(_quantize, plan.rows, lows, powers, values, inputs)
    for left in range(layers - 1, -1, -1):
        neurons, shift = tables.take("i", 2)
        fits = 0 < neurons <= _MOST_NEURONS if left else neurons == classes
        tables.require(fits and LEAST_SHIFT <= shift < 32, "a layer has the wrong shape")
        biases, weights = tables.take("i", neurons), tables.take("h", neurons * inputs)
        starts = range(0, len(weights), inputs)
        heaviest = max(sum(map(abs, weights[at : at + inputs])) for at in starts)
        fits = heaviest <= MOST_WEIGHT and max(map(abs, biases)) <= REACH
        tables.require(fits, "a neuron could overflow")
        out = i32_zeros(plan.most_rows * neurons)
        plan.step(_layer, values, weights, biases, out, inputs, neurons, shift, left)
        values, inputs = out, neurons
    tables.finish()
    plan.step(_softmax, values, classes)
    return values
