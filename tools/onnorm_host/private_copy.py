"""Imports the firmware's own source a second time, under another name, to run it another way."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from types import ModuleType
from typing import Any


def is_kernel(node: ast.AST) -> bool:
    """Whether `node` defines a viper function."""
    return isinstance(node, ast.FunctionDef) and any(
        ast.unparse(decorator) == "micropython.viper" for decorator in node.decorator_list
    )


def load_copy(
    name: str, names: dict[str, Any], rewrite: Callable[[ast.Module], ast.Module] | None = None
) -> ModuleType:
    """`onnorm` as the package `name`.

    `names` are added to each module, and replace those of the viper shim. `rewrite` may change
    each module's syntax tree.
    """

    class Loader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            vars(module).update(names)
            if rewrite:
                tree = rewrite(ast.parse(self.get_data(self.path)))
                exec(compile(tree, self.path, "exec"), vars(module))
            else:
                super().exec_module(module)
            vars(module).update(names)

    class Finder(MetaPathFinder):
        def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
            top, dot, rest = fullname.partition(".")
            original = find_spec("onnorm" + dot + rest) if top == name else None
            if not original or not original.origin:
                return None
            loader = Loader(fullname, original.origin)
            return spec_from_file_location(fullname, original.origin, loader=loader)

    sys.meta_path.insert(0, Finder())
    return import_module(name)
