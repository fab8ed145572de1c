"""Where a picture goes."""

import argparse
import warnings
from pathlib import Path
from typing import Any

from .. import outputs
from ..console.notices import tell
from ..errors import UserError, require

FORMATS = (".png", ".svg", ".pdf")


def add_picture_arguments(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    text = f"{', '.join(FORMATS)} (default: {default or 'FILE.png, in this folder'})"
    parser.add_argument("-o", "--output", metavar="PICTURE", default=default, help=text)
    outputs.add_force_argument(parser)


def picture_format(path: outputs.StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise UserError(f"cannot draw into {path}; end its name with {' or '.join(FORMATS)}")
    return suffix[1:]


def new_figure(width: float, height: float) -> Any:
    """A figure of so many inches. It needs no display."""
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def save_picture(figure: Any, path: outputs.StrPath, force: bool) -> None:
    kind = picture_format(path)
    with (
        outputs.replacing(path, force) as file,
        warnings.catch_warnings(record=True) as caught,
        require("matplotlib", "plot").rc_context({"svg.fonttype": "none"}),  # the viewer's fonts
    ):
        warnings.simplefilter("always")
        figure.savefig(file, format=kind)
    if kind != "svg" and any("missing from" in str(warning.message) for warning in caught):
        tell("the font lacks some letters of the labels or the file's name; draw into an .svg")
