"""Kernels as machine code for this computer, which CPython calls without holding its lock."""

import ctypes
import threading
from array import array
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding as llvm

from . import machine
from .cache import cached, sources
from .program import Kernel, Program

_lock = threading.Lock()
_engines: list[llvm.ExecutionEngine] = []  # they own the code


def address(buffer: Any) -> ctypes.c_void_p:
    """Where an array's or a view's items lie. The caller keeps it alive.

    Strided frames, which kernels only read, are copied, and the pointer keeps the copy alive.
    """
    if isinstance(buffer, array):
        return ctypes.c_void_p(buffer.buffer_info()[0])
    import numpy as np

    return np.ascontiguousarray(buffer).ctypes.data_as(ctypes.c_void_p)


class _Pointer:
    @staticmethod
    def from_param(value: Any) -> ctypes.c_void_p:
        return value if type(value) is ctypes.c_void_p else address(value)


def object_file(kernel: Kernel) -> bytes:
    """It holds one public function, `entry`, with the kernel's own arguments."""
    from llvmlite import ir

    from .lower import POINTER, Unit

    unit = Unit()
    function = unit.function(kernel)
    entry = unit.define("entry", function.ftype.return_type, list(function.ftype.args[:-1]))
    build = ir.IRBuilder(entry.append_basic_block())
    result = build.call(function, [*entry.args, POINTER(None)])
    build.ret(result) if kernel.result else build.ret_void()
    return machine.object_file(str(unit.module), machine.for_host())


def load(data: bytes, kinds: list[bool], returns: bool) -> Callable[..., Any]:
    """An object file's function. `kinds` is true for each int argument, false for a pointer."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine.for_host())
    engine.add_object_file(llvm.ObjectFileRef.from_data(data))
    engine.finalize_object()
    _engines.append(engine)
    arguments: list[Any] = [ctypes.c_int32 if kind else _Pointer for kind in kinds]
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32 if returns else None, *arguments)
    return prototype(engine.get_function_address("entry"))


@cache
def _program() -> Program:
    return Program(sources())


@cache
def compiled(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """One of the firmware's kernels, compiled."""
    name, types = f"{kernel.__module__}.{kernel.__name__}", dict(kernel.__annotations__)
    returns = types.pop("return", None) is int
    with _lock:
        entry = f"{name}-{llvm.get_process_triple()}"
        data = cached(entry, lambda: object_file(_program().kernel(name)))
        return load(data, [kind is int for kind in types.values()], returns)
