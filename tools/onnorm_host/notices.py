"""What commands say on standard error while they carry on."""

import sys


def printable(text: str) -> str:
    """`text` on one line, with nothing left that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def tell(text: str) -> None:
    print(f"onnorm: {printable(text)}", file=sys.stderr)


def alarm_text(name: str, kind: int, frame: int) -> str:
    """A change in the drift monitor's verdict. Kind 0 ends an alarm."""
    from onnorm.scaling.monitor import KINDS

    if kind:
        return f"drift alarm on {name} at frame {frame}: {KINDS[kind]}"
    return f"{name} is back to normal at frame {frame}"
