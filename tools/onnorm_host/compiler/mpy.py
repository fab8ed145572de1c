"""Just enough of the .mpy format, version 6.3, to replace the code of its viper functions.

The format is described in MicroPython's docs/reference/mpyfiles.rst.
"""

from io import BytesIO

_BYTECODE, _NATIVE, _VIPER = range(3)
_FUNCTION_TABLE, _STR, _BYTES, _TUPLE = 0, 5, 6, 10
_HAS_CHILDREN, _HAS_ARCH_FLAGS = 4, 64


def _encoded(number: int) -> bytes:
    groups = [number & 127]
    while number := number >> 7:
        groups.insert(0, number & 127 | 128)
    return bytes(groups)


class File:
    """`table_index` is the place of the runtime's function table among the module's objects."""

    def __init__(self, data: bytes) -> None:
        self._data, self._stream = data, BytesIO(data)
        self._spans: list[tuple[int, int]] = []  # of each viper function's length and code
        self.viper: list[bytes] = []  # their code, in the order of the source
        if self._stream.read(4)[2] & _HAS_ARCH_FLAGS:
            self._number()
        names, objects = self._number(), self._number()
        for _ in range(names):
            if not (size := self._number()) & 1:  # else it is one that the firmware has
                self._stream.read(size // 2 + 1)
        kinds = [self._object() for _ in range(objects)]
        self.table_index = kinds.index(_FUNCTION_TABLE) if _FUNCTION_TABLE in kinds else -1
        self._function()

    def with_viper(self, codes: list[bytes]) -> bytes:
        """The file with these in place of its viper functions' code."""
        data = bytearray(self._data)
        for (start, end), code in reversed(list(zip(self._spans, codes, strict=True))):
            data[start:end] = _encoded(len(code) << 3 | _VIPER) + code
        return bytes(data)

    def _number(self) -> int:
        number, byte = 0, 128
        while byte & 128:
            byte = self._stream.read(1)[0]
            number = number << 7 | byte & 127
        return number

    def _object(self) -> int:
        kind = self._stream.read(1)[0]
        if kind == _TUPLE:
            for _ in range(self._number()):
                self._object()
        elif kind >= _STR:
            self._stream.read(self._number() + (kind in (_STR, _BYTES)))
        return kind

    def _function(self) -> None:
        start, head = self._stream.tell(), self._number()
        code = self._stream.read(head >> 3)
        if head & 3 == _VIPER:
            self._spans.append((start, self._stream.tell()))
            self.viper.append(code)
        if head & 3 != _BYTECODE:
            self._number()  # a native function's prelude, or a viper function's flags
        for _ in range(self._number() if head & _HAS_CHILDREN else 0):
            self._function()
