"""The firmware's own kernels, compiled by numba: the same source and the same integers."""

from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace

from onnorm.pipeline import Pipeline

from .private_copy import load_copy

# Plain Python gets through about this many frames while numba starts.
_BREAK_EVEN_FRAMES = 30_000


@cache
def _compiled() -> type[Pipeline]:
    import numba

    pointer = numba.njit(inline="always")(lambda buffer: buffer)
    decorators = SimpleNamespace(viper=numba.njit(cache=True, nogil=True), native=lambda f: f)
    names = {"micropython": decorators, "ptr8": pointer, "ptr16": pointer, "ptr32": pointer}
    return load_copy("onnorm_fast", names).Pipeline


def pipeline_class(work: int | None = None) -> type[Pipeline]:
    """`Pipeline`, compiled if the extra `fast` is installed and `work` frames repay its start."""
    if (work is not None and work < _BREAK_EVEN_FRAMES) or not find_spec("numba"):
        return Pipeline
    return _compiled()
