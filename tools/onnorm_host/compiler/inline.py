"""Writes a kernel's helpers into it, for viper and for bytecode, where a call is dear."""

import ast
from copy import deepcopy
from itertools import count

from .program import Kernel, called

Names = dict[str, ast.expr]  # what each of a function's variables has become


def name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def assign(target: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(target, ast.Store())], value, lineno=0)


def _simple(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Constant)


def inlined(kernel: Kernel) -> ast.FunctionDef:
    """A copy of `kernel` that uses no global name: no helper and no constant."""
    function = deepcopy(kernel.node)
    names: Names = {local: name(local) for local in kernel.assigned | kernel.arguments.keys()}
    function.body = _Scope(kernel, names, count()).block(kernel.body) or [ast.Pass()]
    return function


class _Scope:
    """One function's body on its way into the entry. `result` takes what a helper returns."""

    def __init__(self, kernel: Kernel, names: Names, serial: "count[int]", result: str = ""):
        self._kernel, self._names, self._serial, self._result = kernel, names, serial, result
        self._out: list[ast.stmt] = []
        self._depth = 0  # of loops

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        outer, self._out = self._out, []
        for statement in statements:
            self._statement(statement)
        inner, self._out = self._out, outer
        return inner

    def _fresh(self) -> str:
        return f"_t{next(self._serial)}"

    def _kept(self, value: ast.expr, out: list[ast.stmt]) -> ast.expr:
        """`value` in a variable of its own, so that later statements cannot change it."""
        if _simple(value):
            return value
        out.append(assign(held := self._fresh(), value))
        return name(held)

    def _apart(self, node: ast.expr) -> tuple[list[ast.stmt], ast.expr]:
        """The statements that must come before an expression, and what is left of it."""
        outer, self._out = self._out, []
        value = self._value(node)
        before, self._out = self._out, outer
        return before, value

    def _in_order(self, nodes: list[ast.expr]) -> list[ast.expr]:
        values: list[ast.expr] = []
        for before, value in map(self._apart, nodes):
            if before:
                values = [self._kept(earlier, self._out) for earlier in values]
            self._out += before
            values.append(value)
        return values

    def _statement(self, node: ast.stmt) -> None:
        new: ast.stmt = node
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)):
                for target, value in zip(targets, self._in_order(items), strict=True):
                    self._out.append(assign(held := self._fresh(), value))
                    self._names[f"{id(target)}"] = name(held)
                for target in targets:
                    self._statement(ast.Assign([target], name(f"{id(target)}")))
                return
            case ast.Assign(targets, item):
                value, *places = self._in_order([item, *targets])
                new = ast.Assign(places, value, lineno=0)
            case ast.AugAssign(target, sign, item):
                place = self._value(target)
                before, value = self._apart(item)
                assert isinstance(place, ast.Name | ast.Subscript)
                new = ast.AugAssign(place, sign, value)
                if before and isinstance(place, ast.Subscript):
                    place.slice = self._kept(place.slice, self._out)
                    total = ast.BinOp(self._kept(deepcopy(place), self._out), sign, value)
                    new = ast.Assign([place], total, lineno=0)
                self._out += before
            case ast.If(test, body, otherwise):
                new = ast.If(
                    self._value(test), self.block(body) or [ast.Pass()], self.block(otherwise)
                )
            case ast.While() | ast.For():
                return self._loop(node)
            case ast.Return(item) if self._result:
                if item:
                    self._out.append(assign(self._result, self._value(item)))
                if self._depth:
                    self._out.append(assign(self._result + "_done", ast.Constant(1)))
                new = ast.Break()
            case ast.Return(item):
                new = ast.Return(item and self._value(item))
            case ast.Expr(call):
                self._value(call)
                return
        self._out.append(new)

    def _loop(self, node: ast.While | ast.For) -> None:
        self._depth += 1
        body = self.block(node.body) or [ast.Pass()]
        self._depth -= 1
        if isinstance(node, ast.For):
            assert isinstance(node.iter, ast.Call)
            counted = ast.Call(name("range"), self._in_order(node.iter.args), [])
            self._out.append(ast.For(self._value(node.target), counted, body, [], lineno=0))
        else:
            before, test = self._apart(node.test)
            if before:
                before.append(ast.If(ast.UnaryOp(ast.Not(), test), [ast.Break()], []))
            self._out.append(ast.While(ast.Constant(True) if before else test, before + body, []))
        if self._result and _returns_in(node):
            self._out.append(ast.If(name(self._result + "_done"), [ast.Break()], []))

    def _value(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Name) and node.id in self._names:
            return deepcopy(self._names[node.id])
        constant = self._kernel.constant(node)
        if constant is not None:
            number = ast.Constant(constant)
            return (
                number if -(1 << 30) <= constant < 1 << 30 else ast.Call(name("int"), [number], [])
            )
        match node:
            case ast.BinOp(left, sign, right):
                first, second = self._in_order([left, right])
                return ast.BinOp(first, sign, second)
            case ast.Subscript(pointer, index):
                return ast.Subscript(self._value(pointer), self._value(index), ast.Load())
            case ast.UnaryOp(sign, inner):
                return ast.UnaryOp(sign, self._value(inner))
            case ast.Compare(left, signs, items):
                first, *rest = self._in_order([left, *items])
                return ast.Compare(first, signs, rest)
            case ast.BoolOp(kind, [head, *tail]):
                first = self._value(head)
                before, second = self._apart(ast.BoolOp(kind, tail) if tail[1:] else tail[0])
                if not before:
                    return ast.BoolOp(kind, [first, second])
                arms = [(before, ast.IfExp(second, ast.Constant(1), ast.Constant(0)))]
                if isinstance(kind, ast.And):
                    return self._either(first, *arms, ([], ast.Constant(0)))
                return self._either(first, ([], ast.Constant(1)), *arms)
            case ast.IfExp(test, one, other):
                return self._either(self._value(test), self._apart(one), self._apart(other))
            case ast.Call(_, [inner]) if called(node) == "int":
                return self._value(inner)
        assert isinstance(node, ast.Call)
        return self._call(node)

    def _either(self, test: ast.expr, *arms: tuple[list[ast.stmt], ast.expr]) -> ast.expr:
        if not any(before for before, _ in arms):
            return ast.IfExp(test, arms[0][1], arms[1][1])
        held = self._fresh()
        yes, no = ([*before, assign(held, value)] for before, value in arms)
        self._out.append(ast.If(test, yes, no))
        return name(held)

    def _call(self, node: ast.Call) -> ast.expr:
        helper = self._kernel.helper(node)
        assert helper
        body, serial = helper.body, next(self._serial)
        formula = len(body) == 1 and isinstance(body[0], ast.Return)
        used = [item.id for item in ast.walk(ast.Module(body, [])) if isinstance(item, ast.Name)]
        names: Names = {local: name(f"{local}_{serial}") for local in helper.assigned}
        for argument, value in zip(helper.arguments, self._in_order(node.args), strict=True):
            in_place = _simple(value) or formula and used.count(argument) == 1 and _pure(helper)
            names[argument] = value
            if argument in helper.assigned or not in_place:
                names[argument] = name(f"{argument}_{serial}")
                self._out.append(assign(f"{argument}_{serial}", value))

        scope = _Scope(helper, names, self._serial, f"_r{serial}")
        *firsts, last = body
        if not any(map(_returns_in, firsts)) and isinstance(last, ast.Return) and last.value:
            self._out += scope.block(firsts)
            before, value = scope._apart(last.value)
            self._out += before
            return value
        if not any(map(_returns_in, body)):
            self._out += scope.block(body)
        else:  # a loop that runs once, from which `return` breaks
            loops = [n for n in ast.walk(helper.node) if isinstance(n, ast.While | ast.For)]
            if any(map(_returns_in, loops)):
                self._out.append(assign(f"_r{serial}_done", ast.Constant(0)))
            self._out.append(ast.While(ast.Constant(True), [*scope.block(body), ast.Break()], []))
        return name(f"_r{serial}")


def _returns_in(node: ast.AST) -> bool:
    return any(isinstance(item, ast.Return) for item in ast.walk(node))


def _pure(kernel: Kernel) -> bool:
    """Whether it stores nothing, so that its arguments may be loaded later."""
    return not any(
        isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Store)
        or (helper := kernel.helper(node))
        and not _pure(helper)
        for node in ast.walk(kernel.node)
    )
