"""What commands say on standard error while they carry on."""

import re
import sys
from contextlib import suppress

SATURATED = "a derived signal saturates at 16 bits; consider a wider range"

# Control codes, line breaks, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with nothing left that a terminal would obey."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not end the work
        print(f"onnorm: {printable(text)}", file=sys.stderr)


def alarm_text(name: str, kind: int, frame: int) -> str:
    """A change in the drift monitor's verdict. Kind 0 ends an alarm."""
    from onnorm.scaling.monitor import KINDS

    if kind:
        return f"drift alarm on {name} at frame {frame}: {KINDS[kind]}"
    return f"{name} is back to normal at frame {frame}"


def verdict(why: str, frame: int, rate_hz: float) -> str:
    """An alarm of the detector or of `limits`, from `Pipeline.explain`. Without a why, its end."""
    when = f"at frame {frame} ({frame / rate_hz:.1f} s)"
    return f"alarm {when}: {why}" if why else f"back to normal {when}"
