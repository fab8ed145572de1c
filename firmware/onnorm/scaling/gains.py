"""The gain k = 1/W of each update, where W <- (1 - alpha) * W + 1.

A gain is one word, `m | shift << 16`, for k = m / 2**shift with 2**14 <= m <= 2**15. The word 0
stops the updates. A schedule is: how many words follow, then one for each update while k still
falls, and last the steady one, which serves all the rest.
"""

from .. import config_error
from .._viper import micropython, ptr32
from ..fixedpoint.buffers import i32_zeros
from ..fixedpoint.rational import five_digits, mantissa

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan


@micropython.viper
def _schedule(weight: int, done: int, now: ptr32, setup: ptr32, state: ptr32, _, gains: ptr32, __):
    """Write the schedule for this call. State: updates done, W's mantissa, W's exponent.

    W is kept in [2**29, 2**30), and k is right to 1 part in 10**4.
    """
    done = state[0]
    at = 1
    if done < setup[1]:
        alpha = setup[2]
        weight = state[1]
        exponent = state[2]
        left = now[setup[0]]
        while left and done < setup[1]:
            if alpha:
                weight -= ((weight >> 15) * (alpha & 65535) >> (alpha >> 16) - 16) + 1 >> 1
            weight += 0x20000000 >> exponent
            if weight >> 30:
                weight >>= 1
                exponent += 1
            gains[at] = 0x3FFFFFFF // (weight >> 14) + 1 | exponent + 15 << 16
            at += 1
            done += 1
            left -= 1
        state[0] = done
        left = 1
        state[left] = weight
        state[left + 1] = exponent
    else:
        now[at + 17] = 2
    gains[at] = setup[2]
    gains[0] = at


def updates_a_second(plan: "Plan") -> "tuple[int, int]":
    """How often the scaler updates, as a fraction."""
    return plan.rate[0], plan.rate[1] * (plan.hop if plan.config["scale"] == "features" else 1)


def _alpha(plan: "Plan") -> "tuple[int, int]":
    config = plan.config
    if "alpha" in config:
        return five_digits(config["alpha"])
    seconds, rate = five_digits(config["memory_s"]), updates_a_second(plan)
    top, bottom = seconds[1] * rate[1], seconds[0] * rate[0]
    if not 4 * top <= bottom <= 100000 * top:
        period = rate[1] / rate[0]
        allowed = "%g to %g seconds at this rate" % (4 * period, 100000 * period)
        raise config_error("memory_s", config["memory_s"], allowed)
    return top, bottom


def schedule(plan: "Plan", state: "array[int]", updates: int, steady: int) -> "array[int]":
    """Add the step that lets k fall for `updates`, then holds it at `steady`."""
    per_row = plan.config["scale"] == "features"
    gains = i32_zeros(2 + min(updates, plan.most_rows if per_row else plan.block))
    plan.step(_schedule, (2 * per_row, updates, steady), state, plan.spare, gains)
    plan.settling = _schedule
    return gains


def adaptive(plan: "Plan") -> "array[int]":
    """The schedule that falls from 1 to alpha. After 10/alpha updates it is within 0.005%."""
    top, bottom = _alpha(plan)
    m, shift = mantissa(top, bottom)
    return schedule(plan, plan.state(plan.stream_state, 3), 10 * bottom // top, m | shift << 16)
