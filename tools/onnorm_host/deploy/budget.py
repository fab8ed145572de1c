"""Whether a config fits a chip, bus, link and processor; and if it does not, what would."""

from typing import Any

from onnorm.sensor.chips import Setup, set_up

from ..errors import UserError
from ..link.wire import HEADROOM, link_load
from .boards import CHIP_NAMES, Board

USB_BYTES_PER_S = 330_000  # a third of what full-speed USB can carry
_BUS_SHARE = 0.75  # the rest is for status reads, a fast chip and the features themselves
_READ_COST = 1.2  # the least time in the driver, over the data's time on the bus
_TEXT_BYTES = 9  # for a value and its comma


def chip_setup(chip: str | None, settings: dict[str, Any]) -> Setup:
    """How `chip` would run the config; for None, how some chip would."""
    errors = []
    for name in [chip] if chip else CHIP_NAMES:
        try:
            return set_up(name, settings)
        except ValueError as error:
            errors.append(error)
    raise UserError(f"config: {errors[0]}")


def check_bus(board: Board, setup: Setup) -> None:
    most = _BUS_SHARE * board["i2c_hz"] / (9 * setup.frame_bytes)
    if setup.step_hz > most:
        fitting = max(step for step in setup.steps if step <= most)
        alone = setup.gyro and setup.accel and setup.step_hz <= 2 * most
        other_way = ", or read only the accelerometer or only the gyro" if alone else ""
        raise UserError(
            f"I2C at {board['i2c_hz'] // 1000} kHz cannot carry these channels at"
            f" {setup.step_hz:g} Hz; set rate_hz to {fitting:g}{other_way}"
        )


def check_speed(board: Board, setup: Setup, frame_us: int, block_us: int) -> None:
    """Refuse what is sure to overrun the FIFO, given the pipeline's times on this board."""
    frame_s = frame_us / 1e6 + _READ_COST * 9 * setup.frame_bytes / board["i2c_hz"]
    most = min(1 / frame_s, setup.depth * 1e6 / max(block_us, 1))
    if setup.step_hz > most:
        rates = [f"set rate_hz to {step:g}, or " for step in setup.steps if step <= most]
        raise UserError(
            f"the board can compute this config at {most:.0f} Hz at most, not {setup.step_hz:g};"
            f" {''.join(rates[-1:])}use a longer hop, a shorter window or fewer features"
        )


def check_link(
    board: Board, setup: Setup, settings: dict[str, Any], width: int, text: bool
) -> None:
    limit = board.get("link_bytes_per_s", USB_BYTES_PER_S)

    def load(hop: int, rate_hz: float) -> float:
        rate_hz *= 1.05  # a chip may run this much fast
        if text:
            return HEADROOM * _TEXT_BYTES * (width - 2) * rate_hz / hop
        return HEADROOM * link_load(width, hop, rate_hz)

    needed = load(settings["hop"], setup.step_hz)
    if needed <= limit:
        return
    hops = range(settings["hop"], settings["window"] + 1)
    fitting = [hop for hop in hops if load(hop, setup.step_hz) <= limit]
    remedies = [f"set hop to {hop} or more" for hop in fitting[:1]]
    rates = [step for step in setup.steps if load(settings["hop"], step) <= limit]
    remedies += [f"set rate_hz to {rate:g}" for rate in rates[-1:]]
    remedies.append(f"keep about {max(1, int((width - 2) * 0.9 * limit / needed))} columns")
    raise UserError(
        f"rows of {width} columns need {needed:,.0f} bytes a second, and the board's link carries"
        f" {limit:,}; {', or '.join(remedies)}"
    )
