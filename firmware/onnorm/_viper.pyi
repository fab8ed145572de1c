from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])

# A pointer is any buffer, read and written by index.
ptr8: Any
ptr16: Any
ptr32: Any

def const(value: int) -> int: ...

class micropython:
    @staticmethod
    def viper(function: _F) -> _F: ...
    @staticmethod
    def native(function: _F) -> _F: ...
