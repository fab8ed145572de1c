"""The firmware's pipeline, with its kernels compiled for this computer."""

from typing import Any

import onnorm

from ..compiler.host import address, compiled


class Pipeline(onnorm.Pipeline):
    """`onnorm.Pipeline`, with the same integers at the speed of machine code."""

    def _link(self, item: Any) -> Any:
        return compiled(item) if callable(item) else address(item)
