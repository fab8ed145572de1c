"""What the examples that run on a computer share: their labelled input, and how they fail."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import generated
from onnorm_host.errors import UserError
from onnorm_host.recording.options import FileOptions, add_file_arguments


def run(main: Callable[[], object]) -> None:
    try:
        main()
    except (UserError, ValueError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")


def add_recordings(parser: argparse.ArgumentParser) -> None:
    text = "labelled recordings (default: generated motion)"
    parser.add_argument("files", metavar="FILE", nargs="*", help=text)
    text = r"the part of a file's name that tells the person, such as 's\d+' (default: all of it)"
    parser.add_argument("--person", metavar="REGEX", help=text)
    add_file_arguments(parser)


def labelled_frames(args: argparse.Namespace, config: Any) -> Any:
    """The table of `read_frames`, with a column `person`."""
    from onnorm_host.training import read_frames

    with TemporaryDirectory() as folder:
        files = args.files or generated.people(Path(folder))
        frames = read_frames(files, config, FileOptions.from_args(args))
    if "label" not in frames or len(set(frames.label) - {""}) < 2:
        raise UserError("the recordings need two labels or more; record with --label NAME NAME")
    people = {file: _person(args.person, file) for file in frames.file.unique()}
    frames["person"] = frames.file.map(people).astype(str)
    return frames


def _person(pattern: str | None, file: str) -> str:
    try:
        found = re.search(pattern, Path(file).name) if pattern else [file]
    except re.error as error:
        raise UserError(f"--person is no regular expression: {error}; correct it") from error
    if not found:
        raise UserError(f"--person matches nothing in {Path(file).name}; correct it")
    return found[0]


def folds(frames: Any) -> Iterator[tuple[Any, Any]]:
    """Frames to train on and to test on, up to six times, never with a person on both sides.

    Neighbouring rows share most of their window, so a random split would test on the training set.
    """
    from sklearn.model_selection import GroupKFold

    splitter = GroupKFold(min(6, frames.person.nunique()))
    for train, test in splitter.split(frames, groups=frames.person):
        yield frames.iloc[train], frames.iloc[test]


def examples_of(transformer: Any, frames: Any) -> tuple[Any, Any]:
    """The ready rows that have a label, and those labels."""
    rows, labels = transformer.rows_and_labels(frames, frames.label)
    if not (labels != "").any():
        files = ", ".join(frames.file.unique()[:3])
        raise UserError(f"{files}: no whole window has a label; record for longer, with --label")
    return rows[labels != ""], labels[labels != ""]
