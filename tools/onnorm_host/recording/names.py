"""What a heading says of a column's channel and unit, and a title of the rate."""

import math
import re
import unicodedata
from dataclasses import dataclass

from .options import SECONDS

# In g and in °/s.
ACCEL_UNITS = {"g": 1.0, "mg": 1e-3, "m/s2": 1 / 9.80665}
GYRO_UNITS = {"dps": 1.0, "mdps": 1e-3, "rad/s": 180 / math.pi}

_SPELLINGS = {
    "counts": r"counts?|lsbs?|raw",
    "g": r"g|g's",
    "mg": r"mg",
    "m/s2": r"m/s(ec)?(2|/s)|ms-?2|mps2|mss",
    "dps": r"dps|(deg|degrees?|°|o)(/s|/sec|ps|s)",
    "mdps": r"mdps",
    "rad/s": r"rad(/s|/sec|ps|s|s-1)",
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msec|millis|milliseconds?",
    "us": r"us|μs|usec|micros|microseconds?",
    "ns": r"ns|nsec|nanos|nanoseconds?",
}
_SENSOR = (
    r"(?:(?P<a>a|(?:linear)?acc?(?:l|el|eleration|elerometer)?|gf|gforce)"
    r"|(?P<g>g|w|gy|gyr|gyro|gyroscope|rotationrate|angular(?:velocity|rate)))"
)
_AXIS = r"(?P<axis>[xyz])(?:axis)?"
_CHANNEL = [re.compile(f"(?:imu|raw)*{p}") for p in (f"{_SENSOR}?{_AXIS}", _AXIS + _SENSOR)]
_TIME = re.compile(r"(imu|elapsed|unix|sample)?(t|ts|time|timestamps?|datetime|date|epoch|elapsed)")
_INTERVAL = re.compile(r"(sampl(e|ing))?(dt|(t|time)?(delta|interval)|deltat(ime)?|timediff)")
_CELL = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_TIMELY = "time|stamp|clock|tick|epoch|elapsed|utc|millis|micros|nanos|seconds"
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_RATE = re.compile(
    r"(?:sampl\w*[\W_]?(?:rate|freq|frequency)|(?:data|update|^\W*)[\W_]?rate|\bodr|\bfs(?=.*hz))"
    rf"[\W_]{{0,3}}(k?hz)?(?:[\W_]|is|of){{0,8}}?{_NUMBER}\W?(k?hz)?"
)
_PERIOD = re.compile(
    rf"(sampl\w*[\W_]?)?(?:period|interval|\bdt)[\W_]{{0,3}}([a-zμ]*)\W{{0,8}}{_NUMBER} ?(\w*)"
)
_HERTZ = re.compile(r"(?<![a-z])(k?)(?:sps|samples ?(?:/|per) ?s(?:ec(?:ond)?)?)\b")
_BARE = re.compile(rf"\b(?:fs|freq|frequency)\W{{1,3}}{_NUMBER}(?=\s*(?:$|;|,\D))")


@dataclass(frozen=True)
class Heading:
    name: str  # in lower case, without its unit and punctuation
    unit: str | None  # a key of _SPELLINGS, or else as written
    sensor: str | None = None  # "a" or "g"
    axis: str | None = None

    @property
    def is_time(self) -> bool:
        if self.unit in SECONDS and not self.name:
            return True
        temperature = self.name == "t" and self.unit not in (None, *SECONDS)  # as in T [degC]
        return bool(_TIME.fullmatch(self.name)) and not temperature

    @property
    def is_interval(self) -> bool:
        return bool(_INTERVAL.fullmatch(self.name)) and self.unit in (None, *SECONDS)

    @property
    def may_be_time(self) -> bool:
        return self.unit in SECONDS or bool(re.search(_TIMELY, self.name))

    @property
    def is_label(self) -> bool:
        return self.name in ("label", "labels", "activity", "class")


def is_number(cell: str) -> bool:
    return bool(_CELL.fullmatch(cell))


def number_in(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def unit_named(text: str) -> str | None:
    text = re.sub(r"[\s^*·()\[\]]", "", plain(text)).replace("−", "-").replace("_", "/")
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, text)), None)


def heading(text: str) -> Heading:
    name, unit = _split_unit(plain(text[:200]))
    name = re.sub(r"[\W_]", "", name)
    for pattern in _CHANNEL:
        if match := pattern.fullmatch(name):
            sensor = "a" if match["a"] else "g" if match["g"] else None
            by_unit = "a" if unit in ACCEL_UNITS else "g" if unit in GYRO_UNITS else None
            if sensor or by_unit or unit in (None, "counts"):  # "X (µT)" is no channel of ours
                return Heading(name, unit, sensor or by_unit, match["axis"])
    return Heading(name, unit)


def rates_in(text: str) -> tuple[list[float], list[float]]:
    """The sample rates that a title states, and any other frequencies that it mentions."""

    def values(number: str, unit: str = "") -> list[float]:
        """Two for 1,600, whose comma may mark decimals or thousands."""
        marks = [".", ""] if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number) else ["."]
        return [float(number.replace(",", m)) * (1000 if "k" in unit else 1) for m in marks]

    text = _HERTZ.sub(r"\1hz", plain(text[:1000]))
    stated = [v for before, n, after in _RATE.findall(text) for v in values(n, before + after)]
    mentioned = [
        v for n, unit in re.findall(rf"{_NUMBER}[\s,;]?(k?hz)", text) for v in values(n, unit)
    ]
    mentioned += [v for number in _BARE.findall(text) for v in values(number)]
    for sampling, before, number, after in _PERIOD.findall(text):
        if unit := SECONDS.get(unit_named(after) or unit_named(before) or ""):
            (stated if sampling else mentioned).extend(1 / (v * unit) for v in values(number) if v)
    return [rate for rate in stated if rate], mentioned


def _split_unit(text: str) -> tuple[str, str | None]:
    if match := re.fullmatch(r"(.*?)[(\[](.+)[)\]]", text):
        return match[1], unit_named(match[2]) or match[2]
    if text.endswith("elapsed") and (unit := unit_named(text[:-7].strip("_ "))):
        return "elapsed", unit
    for start in (0, *(match.end() for match in re.finditer(r"[\s_./-]", text))):
        if unit := unit_named(text[start:]):
            return text[:start], unit
    return text, None
