"""Checks `anomaly`, `limits` and their keys. A board drops this code once it has run."""

from .. import config_error
from ..config.settings import choice, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..config.settings import Config


def _bound(key: str, value: "Any") -> "float | None":
    if value is None or (value == 0 and value is not False):
        return value and 0
    sign = -1 if isinstance(value, (int, float)) and value < 0 else 1
    return sign * number(key, value if sign > 0 else -value, "0.000001", "100000000")


def _limit(name: str, limit: "Any") -> "Any":
    key = "limits: %s" % name
    pair = isinstance(limit, (list, tuple))
    ends = [_bound(key, end) for end in (limit if pair else (None, limit))]
    given = [end for end in ends if end is not None]
    if len(ends) != 2 or not given or given != sorted(given):
        raise config_error(
            key, limit, "the greatest value, or [least, greatest] with null for none"
        )
    return ends if pair else ends[1]


def fill_in(stated: "Config") -> None:
    """Check them and give them their defaults. A key that is off is dropped, as if never stated."""
    if choice("anomaly", stated.pop("anomaly", False), (False, True)):
        stated["anomaly"] = True
        for key, choices in (("scale", ("none",)), ("policy", ("learn", "frozen"))):
            if stated.setdefault(key, choices[0]) not in choices:
                raise config_error(key, stated[key], '"%s" with anomaly' % '" or "'.join(choices))
        stated["sensitivity"] = number("sensitivity", stated.get("sensitivity", 1), "0.1", "4")
    elif "sensitivity" in stated:
        raise config_error("sensitivity", stated["sensitivity"], 'it with "anomaly": true')
    limits = stated.pop("limits", {})
    if not isinstance(limits, dict):
        raise config_error("limits", limits, 'columns with their limits, such as {"az_std": 0.5}')
    if limits:
        stated["limits"] = {name: _limit(name, limit) for name, limit in limits.items()}
    if limits or "anomaly" in stated:
        hold = stated.get("hold_s", 4)
        stated["hold_s"] = 0 if hold == 0 else number("hold_s", hold, "0.001", "100000")
    elif "hold_s" in stated:
        raise config_error("hold_s", stated["hold_s"], "it with anomaly or limits")
