"""Configs as users give them: a preset's name, a JSON file or a dict."""

import argparse
import json
import os
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnorm
from onnorm.config.presets import PRESETS
from onnorm.config.settings import resolve

from . import outputs
from .errors import UserError

VERSION = 1
MAX_BYTES = 16 << 20

Settings = dict[str, Any]


@dataclass(frozen=True)
class Config:
    settings: Settings  # checked, with every key filled in
    stated: frozenset[str] = frozenset()  # the keys that the user wrote
    given: bool = True


Source = Config | Settings | outputs.StrPath | None


def add_config_argument(parser: argparse.ArgumentParser, required: bool = False) -> None:
    text = f"a JSON file, or a preset: {', '.join(PRESETS)}"
    parser.add_argument("--config", metavar="C", required=required, help=text)


def load(source: Source) -> Config:
    if isinstance(source, Config):
        return source
    if source is None:
        return Config(resolve({}), given=False)
    if isinstance(source, dict):
        return _checked(source, "config")
    if source in PRESETS:
        return Config(resolve({"preset": source}))
    return _checked(_read(Path(source)), os.fspath(source))


def save(settings: Settings, path: outputs.StrPath, force: bool = False) -> None:
    """Write a config with its format version and fingerprint, one setting a line."""
    stamped = {"version": VERSION, "fingerprint": build(settings).fingerprint, **settings}

    def text(value: Any, indent: str) -> str:
        if not isinstance(value, dict) or not value or len(indent) > 2:
            return json.dumps(value)
        lines = [f"{indent}  {json.dumps(k)}: {text(v, indent + '  ')}" for k, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

    with outputs.replacing(path, force) as file:
        file.write(f"{text(stamped, '')}\n".encode())


def build(settings: Settings, cls: Any = None, **options: Any) -> Any:
    """A pipeline, with its refusal worded for the command line."""
    try:
        return (cls or onnorm.Pipeline)(settings, **options)
    except ValueError as error:
        raise UserError(f"config: {error}") from error


def differences(a: Settings, b: Settings) -> list[str]:
    """The settings in which `a` departs from `b`, such as "window (128, not 64)"."""
    return [
        key
        if key in ("constants", "model")
        else f"{key} ({json.dumps(a.get(key))}, not {json.dumps(b.get(key))})"
        for key in {**a, **b}
        if a.get(key) != b.get(key)
    ]


def _read(path: Path) -> Settings:
    if not path.exists():
        presets = ", ".join(PRESETS)
        raise UserError(f"there is no config {path}; name a JSON file or a preset: {presets}")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB, so no config; name a JSON file")
    try:
        settings = json.loads(data, object_pairs_hook=partial(_unique, path))
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid JSON: {error}; write it with plain double quotes, "
            "and without comments or trailing commas"
        ) from error
    if not isinstance(settings, dict):
        raise UserError(f'{path} holds no settings; write them like {{"window": 64}}')
    return settings


def _unique(path: Path, pairs: list[tuple[str, Any]]) -> Settings:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise UserError(f"{path} has {key!r} twice; keep one")
    return dict(pairs)


def _checked(written: Settings, name: str) -> Config:
    written = dict(written)
    fingerprint = written.pop("fingerprint", None)
    try:
        settings = resolve(written)
    except ValueError as error:
        raise UserError(f"{name}: {error}") from error
    if fingerprint is not None and fingerprint != build(settings).fingerprint:
        raise UserError(
            f"{name} no longer gives the numbers of its fingerprint {fingerprint}: it was edited, "
            'or onnorm has changed; delete its "fingerprint" line, then fit and train again'
        )
    return Config(settings, frozenset(written) - {"version"})
