"""The firmware package, in the form that each runtime loads."""

import ast
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import onnorm

from ..errors import UserError

SOURCE = Path(onnorm.__file__).parent
_DECORATORS = ("micropython.viper", "micropython.native")
_TYPES_ONLY = re.compile(r"^TYPE_CHECKING = False\nif TYPE_CHECKING:\n(?:(?: .*)?\n)*", re.M)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def sources() -> dict[str, str]:
    """Each module's text, by its path from onnorm/ on."""
    return {
        path.relative_to(SOURCE.parent).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(SOURCE.rglob("*.py"))
    }


def build(arch: str | None, viper: bool = True) -> dict[str, bytes]:
    """The package's files, by their paths on a board.

    `arch` is one of mpy-cross's, or "bytecode" for a MicroPython without native code. None gives
    the source files that CircuitPython takes. Without `viper`, kernels are ordinary Python.
    """
    return dict(_build(arch, viper and arch not in (None, "bytecode")))


@cache
def _build(arch: str | None, viper: bool) -> dict[str, bytes]:
    texts = {name: text if viper else plain(text) for name, text in sources().items()}
    if arch is None:
        return {f"lib/{name}": text.encode() for name, text in texts.items()}
    with ThreadPoolExecutor() as pool:
        compiled = pool.map(lambda name: compile_module(name, texts[name], arch), texts)
        return {f"lib/{name[:-3]}.mpy": data for name, data in zip(texts, compiled, strict=True)}


def compile_module(name: str, text: str, arch: str) -> bytes:
    """To save the board's RAM, it leaves out line numbers and what only a type checker imports."""
    import mpy_cross

    with TemporaryDirectory() as folder:
        source, output = Path(folder, "in.py"), Path(folder, "out.mpy")
        source.write_text(_TYPES_ONLY.sub(lambda m: "\n" * m[0].count("\n"), text), "utf-8")
        options = ["-O3"] if arch == "bytecode" else ["-O3", f"-march={arch}"]
        process = mpy_cross.run(*options, "-s", name, "-o", output, source, stderr=subprocess.PIPE)
        complaint = " ".join(process.communicate()[1].decode().split())
        if process.returncode:
            raise UserError(f"mpy-cross cannot compile {name} for {arch}: {complaint}")
        return output.read_bytes()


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
    return ast.unparse(tree) + "\n"
