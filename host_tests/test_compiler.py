"""Every way of compiling a kernel gives what CPython gives for its source."""

import random
import re
import sys
from array import array

import pytest

from onnorm import _viper
from onnorm_host.compiler import board, cache, host, machine, modules
from onnorm_host.compiler.program import CompileError, Program
from onnorm_host.deploy import build
from onnorm_host.errors import UserError
from processors import Processor, viper_code
from programs import SIZE, program


def main_of(text):
    return Program({"program.py": text}).kernel("program.main")


def interpreted(text):
    scope = dict(vars(_viper))
    exec(text, scope)
    return scope["main"]


def outcomes(function, seed):
    """The results and buffers of a few calls."""
    r, found = random.Random(seed), []
    for _ in range(6):
        buffers = [array(code, r.choices(range(256), k=SIZE)) for code in "BHi"]
        found.append((function(*buffers, r.randint(-32768, 32767), r.randint(-9, 9)), buffers))
    return found


def on(processor):
    def call(*arguments):
        copies = [item if isinstance(item, int) else bytearray(item) for item in arguments]
        result = processor.call(*copies)
        for item, copy in zip(arguments, copies, strict=True):
            if isinstance(copy, bytearray):
                memoryview(item).cast("B")[:] = copy
        return result

    return call


def check_program(seed):
    text = program(seed)
    kernel, expected = main_of(text), outcomes(interpreted(text), seed)
    native = host.load(host.object_file(kernel), [False] * 3 + [True] * 2, True)
    assert outcomes(native, seed) == expected, "for the host"
    assert outcomes(interpreted(modules.for_bytecode(kernel.module)), seed) == expected, "inlined"
    processor = Processor(list(machine.TARGETS)[seed % 3])
    processor.load(kernel)
    assert outcomes(on(processor), seed) == expected, "for a board"
    inlined = modules.for_viper(kernel.module)
    if len(set(re.findall(r"\w+(?= =)", inlined))) < 200:  # viper takes about 250 variables
        processor.load_code(*viper_code(inlined, processor.arch))
        assert outcomes(on(processor), seed) == expected, "for viper"


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program(seed):
    check_program(seed)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(100, 1100, 100))
def test_many_more_programs(seed):
    for case in range(seed, seed + 100):
        check_program(case)


@pytest.mark.parametrize("arch", machine.TARGETS)
def test_the_edges_of_a_call(arch):
    processor = Processor(arch)
    processor.load(main_of("@micropython.viper\ndef main(a: int, b: int) -> int:\n return a // b"))
    for a, b in [(2**31 - 1, 1), (-(2**31), 1), (2**30, 1), (-(2**30), 1), (-7, 2), (7, -2)]:
        assert processor.call(a, b) == a // b
    with pytest.raises(TypeError):
        processor.call(1)


UNKNOWN = [
    ("return a / 2", "a / 2"),
    ("return a ** 2", r"a \*\* 2"),
    ("return -a", "-a"),
    ("return a < 2", "a < 2"),
    ("return a and 2", "a and 2"),
    ("return abs(a)", r"abs\(a\)"),
    ("return 1.5", "1.5"),
    ("return LIMIT", "`LIMIT` is neither"),
    ("return 1 << 31", "does not fit"),
    ("return a[0]", "`a` is not a pointer"),
    ("return p", "`p` is neither"),
    ("p = 0", "`p` cannot be assigned"),
    ("for i in range(0, 9, a): pass", "step of a range"),
    ("for i in p: pass", "for i in p"),
    ("assert a", "assert a"),
    ("_two(p, p)", "passed twice"),
    ("_two(p)", "takes 2 arguments"),
    ("_two(p, a)", "`a` is not a ptr32"),
]


@pytest.mark.parametrize(("line", "cause"), UNKNOWN)
def test_what_it_does_not_know_is_refused_with_file_and_line(line, cause):
    text = "@micropython.viper\ndef _two(p: ptr32, q: ptr32): pass\nLIMIT = 3\n"
    text += f"@micropython.viper\ndef main(p: ptr32, a: int) -> int:\n {line}\n return 0"
    with pytest.raises(CompileError, match=f"^program.py:6: .*{cause}"):
        board.machine_code(main_of(text), "armv6m", 0)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("def main(a): pass", "annotate it"),
        ("def main(a: int = 1): pass", "only plain arguments"),
        ("def main(a: int) -> int:\n if a: return 1", "without a result"),
        ("def main(a: int): main(a)", "cannot call itself"),
    ],
)
def test_a_wrong_signature_is_refused(function, cause):
    with pytest.raises(CompileError, match=f"^program.py:2: .*{cause}"):
        host.object_file(main_of("@micropython.viper\n" + function))


def test_llvm_is_refused_where_it_has_no_target():
    with pytest.raises(UserError, match="llvm cannot compile for xtensawin; use viper"):
        build("xtensawin", "llvm")


def test_the_cache_serves_only_whole_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "cache")
    assert cache.cached("entry", lambda: b"first") == cache.cached("entry", sys.exit) == b"first"
    (tmp_path / "cache/entry").write_bytes((tmp_path / "cache/entry").read_bytes()[:-2])
    assert cache.cached("entry", lambda: b"again") == b"again"
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "cache/entry/unwritable")
    assert cache.cached("entry", lambda: b"anyway") == b"anyway"


NAMED = """
class Base:
    def __init__(self):
        self._inherited = 1

class Leaf(Base):
    _of_the_class = 10

    def __init__(self):
        super().__init__()
        self._own, self._shared = 100, 1000

    def _sum(self, a, weight, spelled):
        return (self._inherited + self._of_the_class + self._own) * weight + a + spelled

def total(leaf):
    return leaf._sum(2, 3, spelled=leaf._shared)
"""


def test_only_names_that_nothing_else_can_see_are_shortened():
    text, scope = modules.for_bytecode(Program({"named.py": NAMED}).module("named")), {}
    exec(text, scope)
    assert scope["total"](scope["Leaf"]()) == 111 * 3 + 2 + 1000
    assert "_own" not in text and "weight" not in text and "_sum" in text
