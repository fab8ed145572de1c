"""A scaler's mean and scale, as real numbers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


def statistics(plan: "Plan") -> "list[tuple[float, float]]":
    """As `Pipeline.statistics`."""
    if not plan.scaler:
        return []
    state, points = plan.scaler
    if points:
        from .running import constants_of, unpacked

        pairs = [(constants_of(state, index), 2.0**-point) for index, point in enumerate(points)]
        return [(mean * unit, unpacked(scale) * unit) for (mean, scale), unit in pairs]
    from .score import BIAS, EXPONENT, LEAST_EXPONENT, MEAN, VARIANCE, WORDS

    found = []
    for signal, zero in enumerate(plan.zeros()):
        at = signal * WORDS
        unit = (1 << state[at + EXPONENT] + LEAST_EXPONENT) / 16384
        sigma = (max(state[at + VARIANCE], 1 << 28) / 192) ** 0.5 * unit
        found.append(((state[at + MEAN] - BIAS) / 16384 - zero, sigma))
    return found
