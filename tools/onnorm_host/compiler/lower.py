"""Kernels as LLVM IR.

An int is 32 signed bits. The IR relies on the rules for kernels, which the tests enforce: no sum
or product overflows, shifts are 0 to 31, and no two pointers of a call are the same buffer.
"""

import ast
from collections.abc import Callable

from llvmlite import ir

from .program import POINTER_BITS, Kernel, called

WORD = ir.IntType(32)
POINTER = ir.PointerType()
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl"}
_BITWISE = {ast.RShift: "ashr", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}

# Gives the floor quotient, or else the remainder: (builder, runtime, dividend, divisor, quotient)
Divide = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value, bool], ir.Value]


def divide_in_hardware(
    build: ir.IRBuilder, _: ir.Value, dividend: ir.Value, divisor: ir.Value, quotient: bool
) -> ir.Value:
    """Python's // and %, from the processor's division, which rounds toward 0."""
    rest = build.srem(dividend, divisor)
    opposed = build.icmp_signed("<", build.xor(rest, divisor), WORD(0))
    too_high = build.and_(build.icmp_signed("!=", rest, WORD(0)), opposed)
    if quotient:
        return build.sub(build.sdiv(dividend, divisor), build.zext(too_high, WORD))
    return build.select(too_high, build.add(rest, divisor), rest)


def type_of(name: str | None) -> ir.Type:
    return ir.VoidType() if name is None else WORD if name == "int" else POINTER


class Unit:
    """One module of IR. Each function takes `runtime` last, which is handed to `divide`."""

    def __init__(self, divide: Divide = divide_in_hardware) -> None:
        self.module, self.divide = ir.Module(), divide
        self._functions: dict[Kernel, ir.Function] = {}
        self._open: set[Kernel] = set()

    def define(self, name: str, result: ir.Type, arguments: list[ir.Type]) -> ir.Function:
        function = ir.Function(self.module, ir.FunctionType(result, arguments), name)
        # Loops stay loops: there is no C library to call, and no data section for jump tables.
        # llvmlite's `add` knows no attributes in quotes.
        set.update(function.attributes, ("nounwind", '"no-builtins"', '"no-jump-tables"="true"'))
        return function

    def function(self, kernel: Kernel) -> ir.Function:
        if kernel in self._open:
            raise kernel.module.error(kernel.node, "a kernel cannot call itself")
        if kernel not in self._functions:
            types = [*map(type_of, kernel.arguments.values()), POINTER]
            function = self.define(kernel.name, type_of(kernel.result), types)
            function.linkage = "internal"
            loops = sum(isinstance(node, ast.For) for node in ast.walk(kernel.node))
            if loops > 1 and self._open:
                function.attributes.add("noinline")  # its loops keep the registers to themselves
            self._open.add(kernel)
            _Function(self, kernel, function)
            self._open.remove(kernel)
            self._functions[kernel] = function
        return self._functions[kernel]


class _Function:
    def __init__(self, unit: Unit, kernel: Kernel, function: ir.Function) -> None:
        self._unit, self._kernel, self._error = unit, kernel, kernel.module.error
        self._block = function.append_basic_block
        self._top = ir.IRBuilder(self._block("variables"))
        start = self._block("start")
        self._build = ir.IRBuilder(start)
        self._runtime = function.args[-1]
        self._variables: dict[str, ir.Value] = {}
        self._pointers: dict[str, tuple[ir.Value, ir.IntType]] = {}
        self._loops: list[tuple[ir.Block, ir.Block]] = []  # where `continue` and `break` go
        for (name, kind), value in zip(kernel.arguments.items(), function.args, strict=False):
            if kind == "int":
                self._assign(ast.Name(name), value)
            else:
                value.add_attribute("noalias")
                self._pointers[name] = value, ir.IntType(POINTER_BITS[kind])
        self._statements(kernel.body)
        if not kernel.result:
            self._build.ret_void()
        elif _returns(kernel.body):
            self._build.unreachable()
        else:
            raise self._error(kernel.node, "it can reach its end without a result")
        self._top.branch(start)

    def _unknown(self, node: ast.AST) -> Exception:
        return self._error(node, f"a kernel cannot use `{ast.unparse(node).splitlines()[0]}`")

    def _jump(self, target: ir.Block, then: ir.Block | None = None) -> None:
        self._build.branch(target)
        self._build.position_at_end(then or target)

    def _statements(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        build, result = self._build, self._kernel.result
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)) if len(targets) == len(items):
                for target, value in zip(targets, list(map(self._value, items)), strict=True):
                    self._assign(target, value)
            case ast.Assign(targets, item):
                value = self._value(item)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(ast.Subscript() as item, sign, right):
                place = self._place(item)
                self._store(place, self._operate(node, sign, self._load(place), right))
            case ast.AugAssign(name, sign, right):
                self._assign(name, self._operate(node, sign, self._value(name), right))
            case ast.If(test, body, otherwise):
                self._choose(
                    test, lambda: self._statements(body), lambda: self._statements(otherwise)
                )
            case ast.While(test, body, []):
                self._loop(lambda inside, after: self._branch(test, inside, after), body)
            case ast.For(ast.Name(), ast.Call(ast.Name("range"), [_, *_], []), _, []):
                self._count(node)
            case ast.Continue() | ast.Break():
                self._jump(self._loops[-1][isinstance(node, ast.Break)], self._block("unreached"))
            case ast.Return(None) if not result:
                build.ret_void()
                build.position_at_end(self._block("unreached"))
            case ast.Return(ast.expr() as item) if result:
                build.ret(self._value(item) if result == "int" else self._pointer(item, result))
                build.position_at_end(self._block("unreached"))
            case ast.Expr(ast.Call() as call):
                self._call(call)
            case ast.Pass():
                pass
            case _:
                raise self._unknown(node)

    def _choose(self, test: ast.expr, *arms: Callable[[], object]) -> None:
        yes, no, after = self._block("then"), self._block("else"), self._block("after")
        self._branch(test, yes, no)
        for block, arm in zip((yes, no), arms, strict=True):
            self._build.position_at_end(block)
            arm()
            self._jump(after)

    def _loop(self, enter: Callable[[ir.Block, ir.Block], None], body: list[ast.stmt]) -> None:
        head, inside, after = self._block("head"), self._block("inside"), self._block("after")
        self._jump(head)
        enter(inside, after)
        self._build.position_at_end(inside)
        self._loops.append((head, after))
        self._statements(body)
        self._loops.pop()
        self._jump(head, after)

    def _count(self, node: ast.For) -> None:
        """`for` over a range. Its counter is hidden, so the body may change the variable."""
        assert isinstance(node.iter, ast.Call)
        build, limits = self._build, node.iter.args
        step = self._kernel.constant(limits[2]) if len(limits) > 2 else 1
        if not step or len(limits) > 3:
            raise self._error(node, "the step of a range must be a constant other than 0")
        start, stop = [WORD(0), *map(self._value, limits[:2])][-2:]
        counter = self._top.alloca(WORD)
        build.store(start, counter)

        def enter(inside: ir.Block, after: ir.Block) -> None:
            count, going = build.load(counter), self._block("going")
            build.cbranch(build.icmp_signed("<" if step > 0 else ">", count, stop), going, after)
            build.position_at_end(going)
            self._assign(node.target, count)
            build.store(build.add(count, WORD(step), flags=["nsw"]), counter)
            build.branch(inside)

        self._loop(enter, node.body)

    def _branch(self, test: ast.expr, yes: ir.Block, no: ir.Block) -> None:
        build = self._build
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                self._branch(inner, no, yes)
            case ast.BoolOp(kind, [*firsts, last]):
                for item in firsts:
                    on = self._block("next")
                    self._branch(item, *((on, no) if isinstance(kind, ast.And) else (yes, on)))
                    build.position_at_end(on)
                self._branch(last, yes, no)
            case ast.Compare(first, signs, items) if all(type(s) in _RELATIONS for s in signs):
                left = self._value(first)
                for sign, item in zip(signs, items, strict=True):
                    right, on = self._value(item), self._block("next")
                    build.cbranch(build.icmp_signed(_RELATIONS[type(sign)], left, right), on, no)
                    build.position_at_end(on)
                    left = right
                build.branch(yes)
            case _:
                build.cbranch(build.icmp_signed("!=", self._value(test), WORD(0)), yes, no)

    def _value(self, node: ast.expr) -> ir.Value:
        build, constant = self._build, self._kernel.constant(node)
        if constant is not None:
            if not -(1 << 31) <= constant < 1 << 31:
                raise self._error(node, f"{constant} does not fit 32 signed bits")
            return WORD(constant)
        match node:
            case ast.Name(name) if name in self._variables:
                return build.load(self._variables[name])
            case ast.Name(name):
                raise self._error(node, f"`{name}` is neither an int with a value nor a const")
            case ast.Subscript():
                return self._load(self._place(node))
            case ast.BinOp(left, sign, right):
                return self._operate(node, sign, self._value(left), right)
            case ast.IfExp(test, one, other):
                chosen = self._top.alloca(WORD)
                self._choose(
                    test,
                    lambda: build.store(self._value(one), chosen),
                    lambda: build.store(self._value(other), chosen),
                )
                return build.load(chosen)
            case ast.Call(ast.Name("int"), [inner], []):
                return self._value(inner)
            case ast.Call() if (helper := self._kernel.helper(node)) and helper.result == "int":
                return self._call(node)
        raise self._unknown(node)

    def _operate(self, node: ast.AST, sign: ast.AST, left: ir.Value, item: ast.expr) -> ir.Value:
        build, right, kind = self._build, self._value(item), type(sign)
        if kind in _ARITHMETIC:
            return getattr(build, _ARITHMETIC[kind])(left, right, flags=["nsw"])
        if kind in _BITWISE:
            return getattr(build, _BITWISE[kind])(left, right)
        if kind not in (ast.FloorDiv, ast.Mod):
            raise self._unknown(node)
        divisor = self._kernel.constant(item) or 0
        if divisor > 0 and divisor.bit_count() == 1:
            if kind is ast.Mod:
                return build.and_(left, WORD(divisor - 1))
            return build.ashr(left, WORD(divisor.bit_length() - 1))
        return self._unit.divide(build, self._runtime, left, right, kind is ast.FloorDiv)

    def _call(self, node: ast.Call) -> ir.Value:
        helper = self._kernel.helper(node)
        if not helper or node.keywords:
            raise self._unknown(node)
        if len(node.args) != len(helper.arguments):
            raise self._error(node, f"{called(node)} takes {len(helper.arguments)} arguments")
        values = [
            self._value(item) if kind == "int" else self._pointer(item, kind)
            for item, kind in zip(node.args, helper.arguments.values(), strict=True)
        ]
        pointers = [value for value in values if value.type == POINTER]
        if len(set(pointers)) < len(pointers):
            raise self._error(node, "one buffer cannot be passed twice")
        return self._build.call(self._unit.function(helper), [*values, self._runtime])

    def _pointer(self, node: ast.expr, kind: str) -> ir.Value:
        name = getattr(node, "id", "")
        if self._kernel.arguments.get(name) != kind:
            raise self._error(node, f"`{ast.unparse(node)}` is not a {kind}")
        return self._pointers[name][0]

    def _place(self, node: ast.Subscript) -> tuple[ir.Value, ir.IntType]:
        if getattr(node.value, "id", "") not in self._pointers:
            raise self._error(node, f"`{ast.unparse(node.value)}` is not a pointer argument")
        base, item = self._pointers[ast.unparse(node.value)]
        index = [self._value(node.slice)]
        return self._build.gep(base, index, inbounds=True, source_etype=item), item

    def _load(self, place: tuple[ir.Value, ir.IntType]) -> ir.Value:
        return self._build.zext(self._build.load(place[0], typ=place[1]), WORD)

    def _store(self, place: tuple[ir.Value, ir.IntType], value: ir.Value) -> None:
        self._build.store(self._build.trunc(value, place[1]), place[0])

    def _assign(self, target: ast.expr, value: ir.Value) -> None:
        match target:
            case ast.Subscript():
                self._store(self._place(target), value)
            case ast.Name(name) if name not in self._pointers:
                if name not in self._variables:
                    self._variables[name] = self._top.alloca(WORD, name=name)
                self._build.store(value, self._variables[name])
            case _:
                raise self._error(target, f"`{ast.unparse(target)}` cannot be assigned")


def _returns(statements: list[ast.stmt]) -> bool:
    """Whether every way through ends in a `return`."""
    match statements[-1:]:
        case [ast.If(_, body, otherwise)]:
            return _returns(body) and _returns(otherwise)
        case [ast.While(ast.Constant(True)) as loop]:
            return not any(isinstance(node, ast.Break) for node in ast.walk(loop))
    return bool(statements) and isinstance(statements[-1], ast.Return)
