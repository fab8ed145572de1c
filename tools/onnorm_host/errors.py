"""Failures that a user can mend."""

from importlib import import_module
from types import ModuleType

import onnorm


class UserError(Exception):
    """An expected failure. Its message is one line: the cause, then the next step."""


def check_version(what: str, found: object, newest: int) -> None:
    """Refuse a format that this release cannot read."""
    try:
        onnorm.check_version(what, found, newest)
    except ValueError as error:
        raise UserError(str(error)) from error


def require(module: str, extra: str) -> ModuleType:
    """Import a library that belongs to an extra, or name the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f'{error.name} is not installed; in a clone of onnorm, run: pip install ".[{extra}]"'
        ) from error
