"""The options of every command that reads recordings."""

import argparse
from dataclasses import dataclass, fields

from ..errors import UserError
from ..outputs import StrPath

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class FileOptions:
    """What a file does not say about itself. Each is spelled as on the command line."""

    columns: str | None = None
    units: str | None = None
    rate: float | None = None
    time_unit: str | None = None
    gyro: StrPath | None = None
    resample: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and not 1e-6 <= self.rate <= 1e9:
            raise UserError(f"--rate {self.rate:g} is no sample rate; give it in Hz, such as 104")
        if self.time_unit not in (None, *SECONDS):
            raise UserError(f"--time-unit {self.time_unit} is unknown; use {', '.join(SECONDS)}")

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "FileOptions":
        return cls(**{field.name: getattr(args, field.name) for field in fields(cls)})


DEFAULTS = FileOptions()


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("recordings from other programs").add_argument
    add(
        "--columns",
        metavar="NAMES",
        help="each channel's heading, such as X,Y,Z; or what each column holds, such as "
        "time,ax,ay,az,_,label (_ skips one)",
    )
    add(
        "--units",
        metavar="ACCEL[,GYRO]",
        help="g, mg or m/s2; dps or rad/s; counts at the config's ranges; or what one count is, "
        "such as 0.061mg,8.75mdps or 1/16384g",
    )
    add("--rate", metavar="HZ", type=float, help="the file's sample rate")
    add("--time-unit", choices=list(SECONDS), help="the unit of the time column")
    add(
        "--gyro",
        metavar="FILE",
        help="a second file with the gyroscope, joined by time or else line by line",
    )
    add(
        "--resample",
        action="store_true",
        help="resample to the config's rate_hz, and bridge short holes in time",
    )
