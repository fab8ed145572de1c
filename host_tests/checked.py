"""A private copy of the package whose kernels refuse what a 32-bit board would get wrong.

Desktop viper is 64-bit and hides overflow. Here every intermediate of every kernel must fit 32
signed bits, shifts must be 0 to 31, indices must lie in their buffer, and an int that crosses a
call must be one that a board holds without allocating.
"""

import ast
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, spec_from_file_location

from onnorm_host.compiler.program import is_kernel


def word(value):
    if not -(2**31) <= value < 2**31:
        raise OverflowError(f"{value} does not fit 32 signed bits")
    return value


def within(value, least, most):
    if type(value) is int and not least <= value <= most:
        raise OverflowError(f"{value} is outside {least} to {most}")
    return value


def _call(name, node, *limits):
    arguments = [node, *map(ast.Constant, limits)]
    return ast.Call(ast.Name(name, ast.Load()), arguments, [])


def _small(node):
    return _call("_within", node, -(2**30), 2**30 - 1)


class _Checks(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = _call("_within", node.right, 0, 31)
        grows = isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.LShift)
        return _call("_word", node) if grows else node

    def visit_AugAssign(self, node):
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        return self.visit(ast.Assign([node.target], ast.BinOp(current, node.op, node.value)))

    def visit_Subscript(self, node):
        self.generic_visit(node)
        node.slice = _call("_within", node.slice, 0, 2**31)
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        if getattr(node.func, "id", "") not in ("int", "range"):
            node.args = [_small(argument) for argument in node.args]
        return node

    def visit_Return(self, node):
        self.generic_visit(node)
        return ast.Return(node.value and _small(node.value))


def _rewrite(tree):
    for node in ast.walk(tree):
        if is_kernel(node):
            node.body = [_Checks().visit(statement) for statement in node.body]
    return ast.fix_missing_locations(tree)


class _Loader(SourceFileLoader):
    def exec_module(self, module):
        vars(module).update(_word=word, _within=within)
        exec(
            compile(_rewrite(ast.parse(self.get_data(self.path))), self.path, "exec"), vars(module)
        )


class _Finder:
    @staticmethod
    def find_spec(name, *_):
        original = name.startswith("onnorm_checked") and find_spec(name.replace("_checked", "", 1))
        if not original:
            return None
        return spec_from_file_location(name, original.origin, loader=_Loader(name, original.origin))


sys.meta_path.insert(0, _Finder)


def load(module=""):
    """The checked package, or a module of it such as ".histogram"."""
    return import_module("onnorm_checked" + module)
