"""Speeds up the innermost loops of an inlined kernel for viper's simple code generator.

Viper keeps a function's first two variables in registers, and those are its first arguments. So
the arguments move aside, and each loop borrows the registers for its two busiest variables. A
variable's type is fixed in viper, but casts cost nothing.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from .inline import assign, name

_LOOPS = (ast.For, ast.While)


def _cast(kind: str, value: ast.expr) -> ast.expr:
    return value if kind == "int" else ast.Call(name(kind), [value], [])


def _weights(node: ast.AST, weight: float = 1) -> Iterator[tuple[str, float]]:
    """Each use of a name, and how likely it is to run: the arms of an `if` share their odds."""
    if isinstance(node, ast.Name):
        yield node.id, weight
    if isinstance(node, ast.AugAssign):
        yield from _weights(node.target, weight)
    for child in ast.iter_child_nodes(node):
        in_arm = isinstance(node, ast.If) and child is not node.test
        yield from _weights(child, weight / 4 if in_arm else weight)


def _repeats(node: ast.AST) -> bool:
    """Whether it is a loop, and not one that only lets an inlined helper return early."""
    return isinstance(node, _LOOPS) and not isinstance(node.body[-1], ast.Break)


class _Borrow(ast.NodeTransformer):
    """Moves variables into registers. `homes` has each one's register and that register's type."""

    def __init__(self, homes: dict[str, tuple[str, str]]) -> None:
        self._homes = homes

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self._homes:
            return node
        register, kind = self._homes[node.id]
        return name(register) if kind == "int" else ast.Call(name("int"), [name(register)], [])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if getattr(node.target, "id", "") not in self._homes:
            return self.generic_visit(node)
        return self.visit(ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value)))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if getattr(node.targets[0], "id", "") not in self._homes:
            return self.generic_visit(node)
        register, kind = self._homes[ast.unparse(node.targets[0])]
        return assign(register, _cast(kind, self.visit(node.value)))


class _Loops(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, registers: list[tuple[str, str]]) -> None:
        self._function, self._registers = function, registers
        pointers = [item for item in function.args.args if ast.unparse(item.annotation) != "int"]  # type: ignore[arg-type]
        self._fixed = {item.arg for item in pointers} | {"int", "range"}
        self._known = {item.arg for item in function.args.args}  # viper has seen their types

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self._known.update(map(ast.unparse, node.targets))
        return node

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        """A plain count becomes a `while`, whose counter can have a register."""
        assert isinstance(node.iter, ast.Call)
        counter, inside = ast.unparse(node.target), list(ast.walk(ast.Module(node.body, [])))
        self._known.add(counter)
        if (
            len(node.iter.args) > 2
            or any(_repeats(item) or isinstance(item, ast.Continue) for item in inside)
            or counter in _assigned(node.body)
            or _uses(self._function, counter) > _uses(node, counter)
        ):
            return self.generic_visit(node)
        start, stop = [ast.Constant(0), *node.iter.args][-2:]
        end = f"_end_{counter}"
        self._known.add(end)
        step = ast.AugAssign(ast.Name(counter, ast.Store()), ast.Add(), ast.Constant(1))
        loop = ast.While(ast.BinOp(name(counter), ast.Sub(), name(end)), [*node.body, step], [])
        guard = ast.Compare(name(counter), [ast.Lt()], [name(end)])
        return [assign(counter, start), assign(end, stop), ast.If(guard, self._lend(loop), [])]

    def visit_While(self, node: ast.While) -> ast.AST | list[ast.stmt]:
        innermost = [item for item in ast.walk(node) if _repeats(item)] == [node]
        return self._lend(node) if innermost else self.generic_visit(node)

    def _lend(self, loop: ast.While) -> list[ast.stmt]:
        uses: Counter[str] = Counter()
        for variable, weight in _weights(loop):
            uses[variable] += weight  # type: ignore[assignment]
        chained = [s for s in ast.walk(loop) if isinstance(s, ast.Assign) and s.targets[1:]]
        barred = self._fixed | _assigned(chained)
        busiest = [variable for variable, _ in uses.most_common() if variable not in barred]
        homes = dict(zip(busiest, self._registers, strict=False))
        changed, borrow = _assigned([loop]), _Borrow(homes)
        before = [
            assign(homes[v][0], _cast(homes[v][1], name(v))) for v in homes if v in self._known
        ]
        after = [assign(v, borrow.visit(name(v))) for v in homes if v in changed]
        self._known |= changed
        return [*before, borrow.visit(loop), *after]


def _uses(node: ast.AST, variable: str) -> int:
    return sum(getattr(item, "id", "") == variable for item in ast.walk(node))


def _assigned(statements: Sequence[ast.stmt]) -> set[str]:
    names = [n for statement in statements for n in ast.walk(statement) if isinstance(n, ast.Name)]
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def allocated(function: ast.FunctionDef) -> ast.FunctionDef:
    """An inlined kernel, with its registers put to use."""
    function = ast.parse(ast.unparse(function)).body[0]  # type: ignore[assignment]
    first = function.args.args[:2]
    if len(first) < 2 or not any(map(_repeats, ast.walk(function))):
        return function
    registers = [(f"_register{i}", ast.unparse(item.annotation)) for i, item in enumerate(first)]  # type: ignore[arg-type]
    _Loops(function, registers).visit(function)
    for item, (register, _) in zip(first, registers, strict=True):
        function.body.insert(0, assign(item.arg, name(register)))
        item.arg = register
    return function
