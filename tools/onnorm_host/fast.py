"""The firmware's own kernels, compiled by numba: the same source and the same integers."""

import ast
import zlib
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnorm
from onnorm.pipeline import Pipeline

from .private_copy import is_kernel, load_copy

# Plain Python gets through about this many frames of the default config while numba starts.
_BREAK_EVEN_FRAMES = 100_000
_POINTERS = ("ptr8", "ptr16", "ptr32")


class _ViperWords(ast.NodeTransformer):
    """Gives a kernel viper's view of memory: loads are signed words, and indices never wrap.

    Left alone, numba would do the arithmetic on two unsigned loads as unsigned.
    """

    def __init__(self) -> None:
        self._pointers: set[str] = set()

    def visit_arg(self, node: ast.arg) -> ast.AST:
        if getattr(node.annotation, "id", None) in _POINTERS:
            self._pointers.add(node.arg)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in _POINTERS:
            self._pointers.update(map(ast.unparse, node.targets))
            node.value = node.value.args[0]
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.value) not in self._pointers:
            return node
        node.slice = ast.Call(ast.Name("_index", ast.Load()), [node.slice], [])
        if isinstance(node.ctx, ast.Store):
            return node
        return ast.Call(ast.Name("_word", ast.Load()), [node], [])


def _rewrite(tree: ast.Module) -> ast.Module:
    for kernel in filter(is_kernel, tree.body):
        _ViperWords().visit(kernel)
    return ast.fix_missing_locations(tree)


@cache
def _compiled() -> type[Pipeline]:
    import numba

    # numba's cache looks only at a kernel's own file, and kernels call others.
    sources = sorted(Path(onnorm.__file__).parent.rglob("*.py"))
    texts = [text for text in map(Path.read_bytes, sources) if b"@micropython.viper" in text]
    edition = zlib.crc32(b"".join(texts))

    def viper(kernel: Callable[..., Any]) -> Callable[..., Any]:
        kernel.__qualname__ += f"_{edition:08x}"
        return numba.njit(cache=True, nogil=True, error_model="numpy")(kernel)

    decorators = SimpleNamespace(viper=viper, native=lambda function: function)
    names = {"micropython": decorators, "_word": numba.int64, "_index": numba.uintp}
    return load_copy("onnorm_fast", names, _rewrite).Pipeline


def pipeline_class(work: int | None = None) -> type[Pipeline]:
    """`Pipeline`, compiled if the extra `fast` is installed and `work` frames repay its start."""
    repays = work is None or work >= _BREAK_EVEN_FRAMES or _compiled.cache_info().currsize
    return _compiled() if repays and find_spec("numba") else Pipeline
