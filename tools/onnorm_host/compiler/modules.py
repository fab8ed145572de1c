"""Whole modules, in the form that a board loads."""

import ast
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from . import mpy
from .inline import inlined
from .program import CompileError, Kernel, Module, module_name
from .registers import allocated
from .trim import trimmed, unparsed

_DECORATORS = ("micropython.viper", "micropython.native")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def with_llvm(module: Module, arch: str) -> bytes:
    """A .mpy file. mpy-cross compiles it with empty kernels, and LLVM's code takes their place."""
    from .board import machine_code

    entries = _entries(module)
    stubs = [ast.parse(f"@micropython.viper\ndef {k.node.name}(): pass").body[0] for k in entries]
    file = mpy.File(cross_compiled(module.path, trimmed(module, stubs), arch))
    return file.with_viper([machine_code(kernel, arch, file.table_index) for kernel in entries])


def for_viper(module: Module) -> str:
    """Source whose kernels have their helpers inlined, and use viper's registers."""
    return trimmed(module, [allocated(inlined(kernel)) for kernel in _entries(module)])


def for_bytecode(module: Module) -> str:
    """Source for a runtime without native code."""
    return plain(trimmed(module, [inlined(kernel) for kernel in _entries(module)]))


def plain(text: str) -> str:
    """`text` without native decorators, nor the docstrings and annotations that a board ignores."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            kept = [item for item in node.decorator_list if ast.unparse(item) not in _DECORATORS]
            node.decorator_list, node.returns = kept, None
        elif isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return unparsed(tree)


def cross_compiled(path: str, text: str, arch: str) -> bytes:
    """mpy-cross's output, without line numbers, which would take the board's RAM."""
    import mpy_cross

    name = module_name(path)  # for tracebacks; the board holds this string anyway
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.py"), Path(folder, "out.mpy")
        source.write_text(text, "utf-8")
        options = ["-O3"] if arch == "bytecode" else ["-O3", f"-march={arch}"]
        process = mpy_cross.run(*options, "-s", name, "-o", output, source, stderr=subprocess.PIPE)
        complaint = " ".join(process.communicate()[1].decode().split())
        if process.returncode:
            raise CompileError(f"mpy-cross cannot compile {path} for {arch}: {complaint}")
        return output.read_bytes()


def _entries(module: Module) -> list[Kernel]:
    return [kernel for kernel in module.kernels.values() if kernel in module.program.entries]
