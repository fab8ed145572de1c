"""Rows of integers as real values."""

from array import array

from ..fixedpoint.buffers import checked, frame_count
from ..units import scales, value
from .plan import SCORE_BITS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..pipeline import Pipeline
    from .plan import Plan


def formats(plan: "Plan") -> "list[tuple[int, int, str | None]]":
    """As `Pipeline.formats`."""
    scale = plan.config["scale"]
    found: list[tuple[int, int, str | None]] = [(0, 1, None), (0, 1, None)]
    for signal, feature, _ in plan.columns():
        if scale == "features":
            found.append((SCORE_BITS, 1, None))
        elif not feature.power:
            found.append((feature.bits, 1, None))
        elif scale == "samples":
            found.append((feature.bits + SCORE_BITS, feature.power, None))
        else:
            channel = plan.origins[plan.names.index(signal)]
            found.append((feature.bits, feature.power, channel))
    return found + [(bits, 1, None) for stage in plan.stages for _, bits in stage.columns]


def transform(pipeline: "Pipeline", frames: "Any") -> "list[list[float]]":
    """As `Pipeline.transform`."""
    if isinstance(frames, (list, tuple)) and not (frames and hasattr(frames[0], "__iter__")):
        if frames and not -32768 <= min(frames) <= max(frames) <= 32767:
            raise ValueError("samples must lie between -32768 and 32767")
        frames = array("h", frames)
    channels = len(pipeline.config["channels"])
    size = frame_count(checked(frames), None, channels) * channels
    view, step = memoryview(frames), pipeline.block * channels
    counts = scales(pipeline, physical=False)
    width, out = pipeline.width, []
    for start in range(0, size, step):
        for at in range(0, width * pipeline.feed(view[start : start + step]), width):  # type: ignore[arg-type]
            row = [value(w, s, p) for w, (s, p) in zip(pipeline.rows[at : at + width], counts)]
            pipeline._laps += row[0] < pipeline._last
            pipeline._last = row[0]
            row[0] += pipeline._laps << 30
            out.append(row)
    pipeline._intake[1] = None  # or the view would keep `frames` from growing
    return out
