"""Kernels avoid what MicroPython 1.23 to 1.28 miscompile, for boards that compile the source."""

import ast

import pytest

from onnorm_host.deploy.package import sources
from onnorm_host.private_copy import is_kernel

KERNELS = {
    f"{name}:{node.name}": node
    for name, text in sources().items()
    for node in ast.walk(ast.parse(text))
    if is_kernel(node)
}


def faults(kernel):
    arguments = kernel.args.args
    registers = {argument.arg for argument in arguments[:2]}
    for node in ast.walk(kernel):
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.Invert):
            if not isinstance(node.operand, ast.Constant):
                yield f"line {node.lineno}: -x and ~x overwrite x; write 0 - x or x ^ -1"
        elif isinstance(node, ast.Subscript):
            if getattr(node.slice, "id", None) in registers:
                yield f"line {node.lineno}: a register alone as an index is corrupted; add 0"
            if isinstance(node.ctx, ast.Store) and getattr(node.slice, "value", 0) in range(1, 256):
                yield f"line {node.lineno}: Xtensa miscompiles a store at a constant index"
        elif isinstance(node, ast.Constant) and type(node.value) is int and node.value >= 2**30:
            yield f"line {node.lineno}: a board cannot hold this literal"


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(name):
    assert not list(faults(KERNELS[name]))


def test_each_rule_can_fail():
    kernel = ast.parse("def f(i, j, p):\n p[1] = p[i] + -j + 0x40000000").body[0]
    assert len(list(faults(kernel))) == 4
