"""Kernels avoid what MicroPython 1.23 to 1.28 miscompile, for boards that compile the source."""

import ast

import pytest

from onnorm_host.compiler import mpy
from onnorm_host.compiler.modules import cross_compiled
from onnorm_host.compiler.program import Program
from onnorm_host.deploy.package import sources

SOURCES = sources()
MODULES = [module for module in Program(SOURCES).modules() if module.kernels]


def faults(kernel):
    names = [node for node in ast.walk(kernel.node) if isinstance(node, ast.Name)]
    names.sort(key=lambda node: (node.lineno, node.col_offset))
    stored = [node.id for node in names if isinstance(node.ctx, ast.Store)]
    registers = list(dict.fromkeys([*kernel.arguments, *stored]))[:2]
    for node in ast.walk(kernel.node):
        at = f"{kernel.name}, line {getattr(node, 'lineno', 0)}"
        value = kernel.constant(node) if isinstance(node, ast.expr) else None
        if value is not None and not -(2**30) <= value < 2**30:
            yield f"{at}: a board cannot hold this constant"
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Invert):
            if value is None:
                yield f"{at}: -x and ~x overwrite x; write 0 - x or x ^ -1"
        elif isinstance(node, ast.Tuple):
            if len(node.elts) > 3 or node.end_lineno > node.lineno:
                yield f"{at}: only two or three values without brackets are assigned with no tuple"
        elif isinstance(node, ast.Subscript):
            if getattr(node.slice, "id", None) in registers:
                yield f"{at}: one of the first two variables alone as an index is corrupted"
            if isinstance(node.ctx, ast.Store) and kernel.constant(node.slice) in range(1, 256):
                yield f"{at}: Xtensa miscompiles a store at a constant index; call `store`"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_kernels(module):
    assert not [fault for kernel in module.kernels.values() for fault in faults(kernel)]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_no_branch_can_pass_2_kb_on_xtensa(module):
    """Up to 1.25 an ESP32 compiles a longer one wrongly, and crashes."""
    heads = [f"def f({ast.unparse(k.node.args)}): pass" for k in module.kernels.values()]
    texts = SOURCES[module.path], "".join(f"@micropython.viper\n{head}\n" for head in heads)
    whole, empty = (mpy.File(cross_compiled(module.path, t, "xtensawin")).viper for t in texts)
    sizes = {n: len(a) - len(b) for n, a, b in zip(module.kernels, whole, empty, strict=True)}
    assert not {name: size for name, size in sizes.items() if size >= 2048}


def test_each_rule_can_fail():
    text = "_A = const(1)\n@micropython.viper\ndef f(i: int, p: ptr32):\n"
    text += " p[_A] = p[i] + -i + (1 << 30), 1, 2, 3"
    assert len(list(faults(Program({"m.py": text}).kernel("m.f")))) == 5
