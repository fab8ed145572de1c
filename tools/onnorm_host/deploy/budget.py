"""Whether a config fits a chip, bus, link and processor; and if it does not, what would."""

import re
from typing import Any

from onnorm.sensor.chips import Setup

from ..errors import UserError
from ..link.wire import HEADROOM, link_load
from .boards import CHIP_NAMES, Board, bus_speed
from .chips import ADDRESSES, set_up

USB_BYTES_PER_S = 330_000  # a third of what full-speed USB can carry
_BUS_SHARE = 0.75  # the rest is for status reads, a fast chip and the features themselves
_READ_COST = 1.2  # the least time in the driver, over the data's time on the bus
_TEXT_BYTES = 9  # for a value and its comma
# The lowest frequency that a feature or a filtered signal listens to
_LOWEST = re.compile(r"(?:^[a-z]*|(?:envelope|highpass) *\([^,]*, *)([\d.]+)(?:-[\d.]+)?(Hz|rpm)")


def chip_setup(chip: str | None, settings: dict[str, Any]) -> Setup:
    """How `chip` would run the config; for None, how some chip would."""
    errors = []
    for name in [chip] if chip else CHIP_NAMES:
        try:
            return set_up(name, settings)
        except ValueError as error:
            errors.append(error)
    raise UserError(f"config: {errors[0]}")


def source_setup(settings: dict[str, Any], depth: int = 0) -> Setup:
    """A user's source, as the checks see it. Without a FIFO, a step may take almost two periods."""
    rate_hz = settings["rate_hz"]
    steps = tuple(step * 10**power for power in range(4) for step in (1, 2, 5))
    return Setup("source", 0, b"", False, False, 1, 0, depth or 2, steps, rate_hz, rate_hz / 2, ())


def at_own_rate(chip: str | None, preset: dict[str, Any]) -> dict[str, Any]:
    """A preset whose rate the chip lacks, at the next one up that it has."""
    steps = chip_setup(chip, {**preset, "rate_hz": 104}).steps
    if any(abs(step - preset["rate_hz"]) * 10 <= preset["rate_hz"] for step in steps):
        return preset
    higher = [step for step in steps if step > preset["rate_hz"]]
    return {**preset, "rate_hz": round(higher[0])} if higher else preset


def check_filter(setup: Setup, settings: dict[str, Any]) -> None:
    """Refuse to measure what the accelerometer's own filter has taken away."""
    for name in settings["features"] + settings["derived"] if setup.accel else ():
        found = _LOWEST.search(name)
        hz = float(found[1]) / (60 if found[2] == "rpm" else 1) if found else 0
        if setup.bandwidth_hz < hz < setup.step_hz / 2:
            raise UserError(
                f"{name} lies above the {setup.chip.upper()}'s filter, which at {setup.step_hz:g}"
                f" Hz cuts off at {setup.bandwidth_hz:g}; leave it out, or use a higher rate_hz or"
                " another chip"
            )


def check_bus(board: Board, setup: Setup) -> None:
    if "cs" in board and None not in ADDRESSES[setup.chip]:
        raise UserError(f"onnorm reads the {setup.chip.upper()} only by I2C; give another --board")
    bus, bytes_per_s = bus_speed(board)
    most = _BUS_SHARE * bytes_per_s / setup.frame_bytes
    if setup.step_hz > most:
        fitting = max(step for step in setup.steps if step <= most)
        alone = setup.gyro and setup.accel and setup.step_hz <= 2 * most
        other_way = ", or read only the accelerometer or only the gyro" if alone else ""
        if "cs" not in board and None in ADDRESSES[setup.chip]:
            other_way += ", or wire the sensor by SPI"
        raise UserError(
            f"{bus} cannot carry these channels at"
            f" {setup.step_hz:g} Hz; set rate_hz to {fitting:g}{other_way}"
        )


def check_speed(board: Board, setup: Setup, frame_us: int, block_us: int) -> None:
    """Refuse what is sure to overrun the FIFO, given the pipeline's times on this board."""
    frame_s = max(frame_us, 1) / 1e6 + _READ_COST * setup.frame_bytes / bus_speed(board)[1]
    most = min(1 / frame_s, setup.depth * 1e6 / max(block_us, 1))
    if setup.step_hz > most:
        rates = [f"set rate_hz to {step:g}, or " for step in setup.steps if step <= most]
        raise UserError(
            f"the board can compute this config at {most:.0f} Hz at most, not {setup.step_hz:g};"
            f" {''.join(rates[-1:])}use a longer hop, a shorter window or fewer features"
        )


def check_pace(frames: int, missed: int) -> None:
    """Refuse a source that the board could not keep up with in its trial."""
    if missed > 1 + frames / 50:
        raise UserError(
            f"the board missed {missed} of the source's {frames + missed} frames; use a lower"
            " rate_hz, or make the source's read quicker"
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
