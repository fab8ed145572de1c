"""A package's kernels and constants, found in its source and followed through its imports."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import resolve_name

from ..errors import UserError

POINTER_BITS = {"ptr8": 8, "ptr16": 16, "ptr32": 32}
_FOLDED: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}


class CompileError(UserError):
    """Source that the compiler does not know. The message starts with its file and line."""


def is_kernel(node: ast.AST) -> bool:
    """Whether `node` defines a viper function."""
    return isinstance(node, ast.FunctionDef) and any(
        ast.unparse(decorator) == "micropython.viper" for decorator in node.decorator_list
    )


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def called(node: ast.AST | None) -> str | None:
    """The name that `node` calls, if it is a call of a plain name."""
    return getattr(node.func, "id", None) if isinstance(node, ast.Call) else None


@dataclass(frozen=True)
class Kernel:
    module: "Module"
    node: ast.FunctionDef

    @property
    def name(self) -> str:
        return f"{self.module.name}.{self.node.name}"

    @cached_property
    def arguments(self) -> dict[str, str]:
        """Each argument's type, by its name."""
        spec = self.node.args
        if spec.defaults or spec.vararg or spec.kwarg or spec.kwonlyargs or spec.posonlyargs:
            raise self.module.error(self.node, "a kernel takes only plain arguments")
        return {item.arg: self._type(item.annotation, item) for item in spec.args}

    @cached_property
    def result(self) -> str | None:
        return self._type(self.node.returns, self.node) if self.node.returns else None

    @property
    def body(self) -> list[ast.stmt]:
        return self.node.body[1:] if ast.get_docstring(self.node) else self.node.body

    @cached_property
    def assigned(self) -> set[str]:
        names = [node for node in ast.walk(self.node) if isinstance(node, ast.Name)]
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}

    def constant(self, node: ast.expr) -> int | None:
        """The value of an expression in this kernel, if it is known before it runs."""
        return self.module.constant(node, self.assigned | self.arguments.keys())

    def helper(self, node: ast.AST) -> "Kernel | None":
        """The kernel that `node` calls, if any."""
        found = self.module.lookup(called(node) or "")
        return found if isinstance(found, Kernel) else None

    def _type(self, annotation: ast.expr | None, node: ast.AST) -> str:
        name = getattr(annotation, "id", None)
        if name != "int" and name not in POINTER_BITS:
            raise self.module.error(node, "annotate it as int, ptr8, ptr16 or ptr32")
        return name


class Module:
    def __init__(self, program: "Program", name: str, path: str, text: str) -> None:
        self.program, self.name, self.path = program, name, path
        self.tree = ast.parse(text, path)
        self.kernels: dict[str, Kernel] = {}
        self._constants: dict[str, ast.expr] = {}
        self._imports: dict[str, tuple[str, str]] = {}
        self._package = name if path.endswith("__init__.py") else name.rpartition(".")[0]
        for node in ast.walk(self.tree):
            match node:
                case ast.FunctionDef() if is_kernel(node):
                    if node not in self.tree.body:
                        raise self.error(node, "a kernel must stand at the top level of its module")
                    self.kernels[node.name] = Kernel(self, node)
                case ast.Assign([ast.Name(target)], ast.Call(ast.Name("const"), [value])):
                    self._constants[target] = value
                case ast.ImportFrom(_, aliases):
                    source = self.origin(node)
                    self._imports |= {a.asname or a.name: (source, a.name) for a in aliases}

    def error(self, node: ast.AST, text: str) -> CompileError:
        return CompileError(f"{self.path}:{getattr(node, 'lineno', 0)}: {text}")

    def origin(self, node: ast.ImportFrom) -> str:
        """The full name of the module that is imported from."""
        return resolve_name("." * node.level + (node.module or ""), self._package)

    def lookup(self, name: str) -> Kernel | int | None:
        """The kernel or constant that a global name stands for."""
        if name in self._constants:
            return self.constant(self._constants[name], set())
        if name in self._imports:
            source, original = self._imports[name]
            module = self.program.module(source)
            return module.lookup(original) if module and module is not self else None
        return self.kernels.get(name)

    def constant(self, node: ast.expr, variables: set[str]) -> int | None:
        match node:
            case ast.Constant(int(value)):
                return int(value)
            case ast.Name(name) if name not in variables:
                found = self.lookup(name)
                return found if isinstance(found, int) else None
            case ast.Call(ast.Name("int"), [inner]):
                return self.constant(inner, variables)
            case ast.UnaryOp(ast.USub(), inner):
                size = self.constant(inner, variables)
                return size and -size
            case ast.BinOp(left, sign, right) if type(sign) in _FOLDED:
                a, b = self.constant(left, variables), self.constant(right, variables)
                return None if a is None or b is None else _FOLDED[type(sign)](a, b)
        return None

    @cached_property
    def python_names(self) -> set[str]:
        """The names that this module's ordinary Python uses."""
        python = [statement for statement in self.tree.body if not is_kernel(statement)]
        return {n.id for s in python for n in ast.walk(s) if isinstance(n, ast.Name)}


class Program:
    """`sources` holds each module's text by its path, such as "onnorm/pipeline.py"."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._paths = {module_name(path): path for path in sources}
        self._modules: dict[str, Module] = {}

    def module(self, name: str) -> Module | None:
        if name in self._paths and name not in self._modules:
            path = self._paths[name]
            self._modules[name] = Module(self, name, path, self._sources[path])
        return self._modules.get(name)

    def modules(self) -> Iterator[Module]:
        return filter(None, map(self.module, self._paths))

    def kernel(self, name: str) -> Kernel:
        home, _, function = name.rpartition(".")
        module = self.module(home)
        assert module, name
        return module.kernels[function]

    @cached_property
    def entries(self) -> set[Kernel]:
        """The kernels that Python calls. The rest are helpers, and end up inside those."""
        found = {module.lookup(name) for module in self.modules() for name in module.python_names}
        return {item for item in found if isinstance(item, Kernel)}
