"""The firmware package, in the form that each runtime loads."""

import marshal
from concurrent.futures import ThreadPoolExecutor

from ..compiler import modules
from ..compiler.cache import SOURCE, cached, sources
from ..compiler.modules import plain
from ..compiler.program import Module, Program
from ..errors import UserError

__all__ = ["COMPILERS", "SOURCE", "build", "plain", "sources"]
COMPILERS = ("llvm", "viper")
_LLVM_ARCHS = ("armv6m", "armv7emsp", "rv32imc")


def build(arch: str | None, compiler: str | None = None) -> dict[str, bytes]:
    """The package's files, by their paths on a board.

    `arch` is one of mpy-cross's, or "bytecode" for a MicroPython without native code. None gives
    the source files that CircuitPython takes. `compiler` is by default the fastest for `arch`.
    """
    usable = COMPILERS if arch in _LLVM_ARCHS else ("viper",)
    if compiler and compiler not in usable:
        raise UserError(f"{compiler} cannot compile for {arch}; use {' or '.join(usable)}")
    chosen = compiler or usable[0]
    return marshal.loads(cached(f"{arch}-{chosen}", lambda: marshal.dumps(_build(arch, chosen))))


def _build(arch: str | None, compiler: str) -> dict[str, bytes]:
    def file(module: Module) -> tuple[str, bytes]:
        if arch is None:
            return f"lib/{module.path}", modules.for_bytecode(module).encode()
        path = f"lib/{module.path.removesuffix('.py')}.mpy"
        if compiler == "llvm":
            return path, modules.with_llvm(module, arch)
        text = modules.for_bytecode(module) if arch == "bytecode" else modules.for_viper(module)
        return path, modules.cross_compiled(module.path, text, arch)

    with ThreadPoolExecutor() as pool:
        return dict(pool.map(file, list(Program(sources()).modules())))
