"""Short names that all modules share, in place of those that nothing outside can see.

MicroPython keeps each distinct name for good, and doubles their table when it is full. Functions
keep their names, which are all that a traceback shows.
"""

import ast
from functools import lru_cache
from string import ascii_lowercase

from .program import Module, Program


def is_private(name: str) -> bool:
    return name[0] == "_" and name[1:2] != "_"


def shorten_arguments(function: ast.FunctionDef, module: Module) -> None:
    """A private function's arguments become a, b, c, unless a call spells them."""
    spelled = {node.arg for node in ast.walk(module.tree) if isinstance(node, ast.keyword)}
    fields = [
        (node, "id" if isinstance(node, ast.Name) else "arg")
        for node in ast.walk(function)
        if isinstance(node, ast.Name | ast.arg)
    ]
    used = {getattr(*field) for field in fields}
    names = [item.arg for item in function.args.args if item.arg not in {"self", *spelled}]
    short = dict(zip(names, (c for c in ascii_lowercase if c not in used), strict=False))
    for field in fields:
        setattr(*field, short.get(getattr(*field), getattr(*field)))


def short_attributes(module: Module) -> dict[str, str]:
    """_0, _1 and so on, for the private attributes that only their own class touches."""
    names = [node.attr for node in ast.walk(module.tree) if isinstance(node, ast.Attribute)]
    own = [n for n in dict.fromkeys(names) if is_private(n) and n not in _seen(module.program)]
    return {name: f"_{index}" for index, name in enumerate(own)}


@lru_cache(1)
def _seen(program: Program) -> set[str]:
    """Attributes that are reached other than by `self`, inherited, or defined in a class's body."""
    nodes = [node for module in program.modules() for node in ast.walk(module.tree)]
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base).rpartition(".")[2] for node in classes for base in node.bases}
    seen = {node.value for node in nodes if isinstance(node, ast.Constant)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "self":
            seen.add(node.attr)
    for node in classes:
        inherited = ast.walk(node) if node.name in bases else ()
        seen.update(item.attr for item in inherited if isinstance(item, ast.Attribute))
        for item in node.body:
            targets = getattr(item, "targets", [getattr(item, "target", item)])
            seen.update(getattr(name, "id", getattr(name, "name", "")) for name in targets)
    return {name for name in seen if isinstance(name, str)}
