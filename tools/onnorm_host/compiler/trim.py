"""Drops from a module what only kernels, mypy or a reader need. Each name costs a board RAM."""

import ast
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from .names import is_private, short_attributes, shorten_arguments
from .program import Module, called, is_kernel

# Native functions get these as globals: a Pico takes 9 us to find one among the builtins.
_HOT = {"len", "type", "min", "max", "memoryview"}


def trimmed(module: Module, entries: Sequence[Any]) -> str:
    """The module's text, with `entries` as its only kernels, and numbers for its constants."""
    trim = _Trim(module, {node.name: node for node in entries})
    tree = trim.visit(deepcopy(module.tree))
    tree.body += [ast.parse(f"{name} = {name}").body[0] for name in sorted(trim.builtins)]
    for node in ast.walk(tree):
        if getattr(node, "body", None) == [] and node is not tree:
            vars(node)["body"] = [ast.Pass()]
    return unparsed(tree)


def unparsed(tree: ast.AST) -> str:
    """Its text. MicroPython would allocate a tuple for Python's own spelling, `a, b = (b, a)`."""
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Assign)
            and isinstance(node.value, ast.Tuple)
            and node.value.elts[1:]
        ):
            node.value = ast.Name(", ".join(map(ast.unparse, node.value.elts)))
    return ast.unparse(tree) + "\n"


class _Trim(ast.NodeTransformer):
    def __init__(self, module: Module, entries: dict[str, ast.FunctionDef]) -> None:
        self._module, self._entries = module, entries
        self.builtins: set[str] = set()
        self._attributes = short_attributes(module)
        # Private kernels and variables take names that all modules share.
        private = [*entries]
        for statement in module.tree.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and not called(statement.value):
                names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
                private += [node.id for node in names if isinstance(node.ctx, ast.Store)]
        private = [name for name in private if is_private(name)]
        self._short = {name: f"_{index}" for index, name in enumerate(dict.fromkeys(private))}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if not is_kernel(node):
            if "micropython.native" in map(ast.unparse, node.decorator_list):
                self.builtins |= _HOT & {getattr(item, "id", "") for item in ast.walk(node)}
            if is_private(node.name):
                shorten_arguments(node, self._module)
            return self.generic_visit(node)
        entry = self._entries.get(node.name)
        if entry:
            entry.name = self._short.get(entry.name, entry.name)
        return entry

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        for_mypy = getattr(node.test, "id", "") == "TYPE_CHECKING"
        self.generic_visit(node)
        return node.orelse if for_mypy else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        if called(node.value) == "const" or ast.unparse(node.targets[0]) == "TYPE_CHECKING":
            return None
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        value = self._module.lookup(node.id)
        if isinstance(value, int):
            return ast.parse(str(value), mode="eval").body
        return ast.Name(self._short.get(node.id, node.id), node.ctx)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.attr = self._attributes.get(node.attr, node.attr)
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        """By its full name, which the board holds anyway."""
        origin = self._module.origin(node)
        names = [alias for alias in node.names if self._needed(alias.asname or alias.name)]
        return (
            ast.ImportFrom(origin, names, 0) if names and not origin.endswith("._viper") else None
        )

    def _needed(self, name: str) -> bool:
        found = self._module.lookup(name)
        return found is None or not isinstance(found, int) and name in self._module.python_names
