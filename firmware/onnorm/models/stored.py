"""A model as a config holds it, and its checks. A board drops this code once it has run.

Machine code checks no index and no sum. So the checksum is only there to name the cause: each kind
of model also proves its tables safe, whatever they hold, before it adds a step.
"""

from array import array
from binascii import a2b_base64, crc32

from .. import check_version
from ..config.fingerprint import fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..config.settings import Config

VERSION = 1
MOST_BYTES = 24 * 1024
MOST_LABELS = 64
MOST_STEADY = 32
_LONGEST_LABEL = 64
_LATER = ("model", "anomaly", "hold_s", "limits", "sensitivity")  # they change no feature
_SCALING = ("alpha", "constants", "learn_s", "memory_s", "method", "policy", "warmup")
_TEXTS = ("kind", "trained_for", "tables", "checksum")


def _refusal(cause: str, step: str = "train or export it again") -> ValueError:
    return ValueError("model: %s; %s" % (cause, step))


class Tables:
    """Hands out a model's little-endian integers in order."""

    def __init__(self, data: bytes) -> None:
        self._data, self._taken = data, 0

    def take(self, typecode: str, count: int) -> "array[int]":
        start, self._taken = self._taken, self._taken + count * (4 if typecode == "i" else 2)
        self.require(start < self._taken <= len(self._data), "they end too soon")
        return array(typecode, self._data[start : self._taken])

    def finish(self) -> None:
        self.require(self._taken == len(self._data), "they go on past their end")

    @staticmethod
    def require(holds: object, fault: str) -> None:
        if not holds:
            raise _refusal("its tables are unsound, as " + fault)


def trained_for(config: "Config") -> str:
    """The fingerprint of the settings that make a model's inputs."""
    others = _LATER + (_SCALING if config["scale"] == "none" else ())
    return fingerprint({key: config[key] for key in config if key not in others})


def checksum(model: "dict[str, Any]") -> str:
    """Eight hex digits that cover all of a model."""
    crc = 0
    for text in [str(model["steady"])] + list(model["labels"]) + [model[k] for k in _TEXTS[:-1]]:
        crc = crc32(b"\n", crc32(text.encode(), crc))
    return "%08x" % crc


def check_labels(labels: "Any") -> None:
    """Refuse labels that would not stay one cell of one line."""
    if not (isinstance(labels, list) and 2 <= len(labels) <= MOST_LABELS):
        raise _refusal("it needs a list of 2 to %d labels" % MOST_LABELS)
    for label in labels:
        fits = isinstance(label, str) and 0 < len(label) <= _LONGEST_LABEL
        if not fits or labels.count(label) > 1 or any(c < " " or "~" < c < "\xa0" for c in label):
            step = "give each class its own, of 1 to %d printable characters" % _LONGEST_LABEL
            raise _refusal("the label %s is not allowed" % repr(label)[:80], step)


def opened(config: "Config") -> Tables:
    """The tables of a resolved config's model, if that is whole and belongs there."""
    model = config["model"]
    if not isinstance(model, dict):
        raise _refusal("this is no model", "give the file from onnorm train as the whole config")
    check_version("the model", model.get("version"), VERSION)
    keys = sorted(_TEXTS + ("labels", "steady", "version"))
    if set(model) != set(keys) or not all(isinstance(model[key], str) for key in _TEXTS):
        raise _refusal("it is damaged, as it must hold just " + ", ".join(keys))
    if len(model["tables"]) > MOST_BYTES // 3 * 4:
        sizes = len(model["tables"]) * 3 // 4, MOST_BYTES
        step = "use fewer trees, leaves, neurons or columns"
        raise _refusal("its tables take %d bytes, and the limit is %d" % sizes, step)
    check_labels(model["labels"])
    if type(model["steady"]) is not int or not 1 <= model["steady"] <= MOST_STEADY:
        raise _refusal("steady must be 1 to %d rows" % MOST_STEADY)
    if model["checksum"] != checksum(model):
        raise _refusal("it was edited or is damaged, as its checksum is wrong")
    if model["kind"] not in ("forest", "network"):
        raise _refusal("its kind is neither forest nor network")
    if model["trained_for"] != trained_for(config):
        step = "undo the edit, or train again with these as --config"
        raise _refusal("it was trained for other settings than those beside it", step)
    try:
        return Tables(a2b_base64(model["tables"]))
    except ValueError:
        raise _refusal("its tables are not base64")
