"""What a reader must know to make sense of a sampler's rows and frames. See docs/protocol.md."""

import json

from .._viper import const
from ..units import column_units, scales

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .sampler import Sampler

MOST_COLUMNS = const(512)  # since their list is held in RAM twice


def describe(sampler: "Sampler", with_config: bool = True) -> bytes:
    """INFO's JSON."""
    if sampler.pipeline.config["keep"] == ["*"]:
        return _describe(sampler, with_config)
    from ..engine.heap import compactly

    return compactly(_describe, sampler, with_config)


def _describe(sampler: "Sampler", with_config: bool) -> bytes:
    pipeline, sensor, board = sampler.pipeline, sampler.sensor, sampler.settings["board"]
    keeper, columns = sampler.keeper, None
    if pipeline.width <= MOST_COLUMNS:
        facts = zip(pipeline.columns, scales(pipeline), column_units(pipeline))
        columns = [(name, scale, power, unit) for name, (scale, power), unit in facts]
    info = {
        "config": (keeper or pipeline).config if with_config else None,
        "rate_hz": sensor.rate_text,
        "fingerprint": pipeline.fingerprint,
        "columns": columns,
        "chip": sensor.chip,
        "board": board.get("name"),
        "link_bytes_per_s": board.get("link_bytes_per_s"),
        "note": keeper.note if keeper else "",
    }
    return json.dumps(info, separators=(",", ":")).encode()
