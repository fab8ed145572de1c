"""Every further feature, by its spelling. Each one's module is loaded only if a config names it."""

from .names import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..engine.plan import Plan
    from . import Feature


def kind_of(named: "Callable[..., object]") -> "type[Feature] | None":
    """The first class for which `named(*spellings)` holds. In a spelling, # is a number."""
    # fmt: off
    if named("mean", "var", "std", "rms"): from .sums import Sums; return Sums
    if named("mad", "crossings"): from .about_mean import AboutMean; return AboutMean
    if named("skew", "kurtosis"): from .shape import Shape; return Shape
    if named("crest"): from .crest import Crest; return Crest
    if named("p#", "iqr"): from .quantiles import Quantiles; return Quantiles
    if named("segments#"): from .segments import Segments; return Segments
    if named("acf#", "corr()"): from .correlation import Correlation; return Correlation
    if named("#Hz", "#rpm"): from .goertzel import Tones; return Tones
    if named("spectrum", "#-#Hz", "#-#rpm"): from .spectrum import Spectrum; return Spectrum
    if named("velocity", "velocity#-#Hz"): from .velocity import Velocity; return Velocity
    if named("peak_hz"): from .frequency import Frequency; return Frequency
    if named("centroid_hz"): from .centroid import Centroid; return Centroid
    # fmt: on
    return None


def look_up(name: str, plan: "Plan") -> "Feature":
    spelling, numbers = parse(name)
    kind = kind_of(lambda *spellings: spelling in spellings)
    if not kind:
        from ..config.spelling import unknown_feature

        raise unknown_feature(name)
    return kind(name, numbers, plan)
