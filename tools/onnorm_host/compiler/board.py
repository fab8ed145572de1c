"""A kernel as machine code that MicroPython calls in place of viper's.

The calling convention and the runtime's function table are those of .mpy 6.3: py/nativeglue.h.
"""

from llvmlite import binding as llvm
from llvmlite import ir

from . import machine
from .lower import POINTER, WORD, Unit, divide_in_hardware
from .program import Kernel

# Places in the function table.
NONE, FROM_OBJECT, TO_OBJECT, CHECK_ARGUMENTS, FLOOR_DIVIDE, MODULO = 0, 3, 4, 44, 46, 47
_NATIVE_TYPES = {"int": 2, "ptr8": 5, "ptr16": 6, "ptr32": 7}
_BIT = ir.IntType(1)
_CONTEXT, _OBJECT_TABLE = 1, 3  # words of a function, and of its module's context


def _word(build: ir.IRBuilder, base: ir.Value, index: int, kind: ir.Type = POINTER) -> ir.Value:
    return build.load(build.gep(base, [WORD(index)], source_etype=WORD), typ=kind)


def _call(build: ir.IRBuilder, runtime: ir.Value, place: int, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(WORD, [WORD] * len(arguments)).as_pointer()
    return build.call(_word(build, runtime, place, kind), arguments)


def _divide_in_runtime(
    build: ir.IRBuilder, runtime: ir.Value, dividend: ir.Value, divisor: ir.Value, quotient: bool
) -> ir.Value:
    """Armv6-M cannot divide, and only the firmware knows whether the chip has a divider."""
    return _call(build, runtime, FLOOR_DIVIDE if quotient else MODULO, dividend, divisor)


def _unless(
    build: ir.IRBuilder, small: ir.Value, value: ir.Value, runtime: ir.Value, *call: ir.Value
) -> ir.Value:
    """`value` if `small`; else what the runtime's conversion `call` gives."""
    before = build.block
    with build.if_then(build.not_(small), likely=False):
        converted, inside = _call(build, runtime, *call), build.block
    merged = build.phi(WORD)
    merged.add_incoming(value, before)
    merged.add_incoming(converted, inside)
    return merged


def _arguments(
    build: ir.IRBuilder, runtime: ir.Value, objects: ir.Value, kinds: list[str]
) -> list[ir.Value]:
    """Converted in a loop, which takes less of the RAM than a test for each would."""
    if not kinds:
        return []
    with build.goto_entry_block():  # elsewhere it would cost a register for a frame pointer
        words = build.alloca(WORD, len(kinds))
    before = build.block
    pointers = WORD(sum((kind != "int") << index for index, kind in enumerate(kinds)))
    loop, after = build.append_basic_block(), build.append_basic_block()
    build.branch(loop)
    build.position_at_end(loop)
    index = build.phi(WORD)
    item = build.load(build.gep(objects, [index], source_etype=WORD), typ=WORD)
    is_pointer = build.trunc(build.lshr(pointers, index), _BIT)
    kind = build.select(is_pointer, WORD(_NATIVE_TYPES["ptr8"]), WORD(_NATIVE_TYPES["int"]))
    small, number = build.trunc(item, _BIT), build.ashr(item, WORD(1))
    value = _unless(build, small, number, runtime, FROM_OBJECT, item, kind)
    build.store(value, build.gep(words, [index]))
    following = build.add(index, WORD(1))
    index.add_incoming(WORD(0), before)
    index.add_incoming(following, build.block)
    build.cbranch(build.icmp_signed("<", following, WORD(len(kinds))), loop, after)
    build.position_at_end(after)
    values = [build.load(build.gep(words, [WORD(place)])) for place in range(len(kinds))]
    return [
        v if k == "int" else build.inttoptr(v, POINTER) for v, k in zip(values, kinds, strict=True)
    ]


def source(kernel: Kernel, arch: str, table_index: int) -> str:
    """The IR, which starts with `entry(function, n_args, n_kw, args)`.

    `table_index` is the function table's place among the module's objects. A small int is
    2n + 1, and stands for an address where a pointer is wanted, as in viper.
    """
    unit = Unit(_divide_in_runtime if arch == "armv6m" else divide_in_hardware)
    entry = unit.define("entry", WORD, [POINTER, WORD, WORD, POINTER])
    function, count, keywords, objects = entry.args
    build = ir.IRBuilder(entry.append_basic_block())
    runtime = _word(
        build, _word(build, _word(build, function, _CONTEXT), _OBJECT_TABLE), table_index
    )

    arity = len(kernel.arguments)
    wrong = build.icmp_signed("!=", build.or_(build.xor(count, WORD(arity)), keywords), WORD(0))
    with build.if_then(wrong, likely=False):
        _call(build, runtime, CHECK_ARGUMENTS, count, keywords, WORD(arity << 17 | arity << 1))
    values = _arguments(build, runtime, objects, list(kernel.arguments.values()))
    result = build.call(unit.function(kernel), [*values, runtime])
    if not kernel.result:
        build.ret(_word(build, runtime, NONE, WORD))
        return str(unit.module)
    number = result if kernel.result == "int" else build.ptrtoint(result, WORD)
    small = build.icmp_unsigned("<", build.add(number, WORD(1 << 30)), WORD(1 << 31))
    boxed, kind_number = (
        build.or_(build.shl(number, WORD(1)), WORD(1)),
        _NATIVE_TYPES[kernel.result],
    )
    build.ret(_unless(build, small, boxed, runtime, TO_OBJECT, number, WORD(kind_number)))
    return str(unit.module)


def machine_code(kernel: Kernel, arch: str, table_index: int) -> bytes:
    """Code that runs at any address, and starts with its entry."""
    data = machine.object_file(source(kernel, arch, table_index), machine.for_board(arch))
    file, code = llvm.ObjectFileRef.from_data(data), b""
    for section in file.sections():
        if section.name() in (b".rel.text", b".rela.text"):
            text = f"its {arch} code would need a linker; simplify it, or use --compiler viper"
            raise kernel.module.error(kernel.node, text)
        if section.is_text():
            code += section.data()
    return code
