"""Runs a kernel's machine code in Unicorn, with just enough of MicroPython's runtime around it."""

import operator
import struct

import unicorn
from unicorn import arm_const, riscv_const

from onnorm_host.compiler import board, mpy
from onnorm_host.compiler.modules import cross_compiled

_CODE, _STUBS, _RUNTIME, _HEAP, _TOP = 0x10000, 0x30000, 0x40000, 0x50000, 0x400000
_FUNCTION, _CONTEXT, _OBJECTS, _TABLE, _ARGUMENTS = range(_RUNTIME, _RUNTIME + 5 * 256, 256)
_NONE, _TABLE_INDEX, _END = 6, 2, _STUBS + 1024
_SWAP_GLOBALS = 5  # a place in the function table that only viper calls
_ARM_CPUS = {"armv6m": arm_const.UC_CPU_ARM_CORTEX_M0, "armv7emsp": arm_const.UC_CPU_ARM_CORTEX_M4}


def _signed(word):
    return (word + 2**31) % 2**32 - 2**31


def viper_code(text, arch):
    """mpy-cross's code for the last viper function in `text`, and its function table's index."""
    file = mpy.File(cross_compiled("program.py", text, arch))
    return file.viper[-1], file.table_index


class Processor:
    """`call(*arguments)` takes ints and bytearrays, and changes those as the code does."""

    def __init__(self, arch):
        self.arch, self._thumb = arch, arch in _ARM_CPUS
        if self._thumb:
            cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
            cpu.ctl_set_cpu_model(_ARM_CPUS[arch])
            names = [f"UC_ARM_REG_{name}" for name in ("R0", "R1", "R2", "R3", "SP", "LR")]
            registers, back = [getattr(arm_const, name) for name in names], b"\x70\x47" * 2
        else:
            cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            names = [f"UC_RISCV_REG_{name}" for name in ("A0", "A1", "A2", "A3", "SP", "RA")]
            registers, back = [getattr(riscv_const, name) for name in names], b"\x67\x80\0\0"
        self.cpu, (*self._given, self._stack, self._link) = cpu, registers
        cpu.mem_map(_CODE, _TOP - _CODE)
        cpu.mem_write(_STUBS, back * 64)
        self._put(_FUNCTION, 0, _CONTEXT)
        self._put(_CONTEXT, 0, 0, 0, _OBJECTS)
        self._put(_TABLE, _NONE, *(_STUBS + 4 * place + self._thumb for place in range(1, 64)))
        cpu.hook_add(unicorn.UC_HOOK_CODE, self._serve, begin=_STUBS, end=_STUBS + 255)

    def _put(self, address, *words):
        self.cpu.mem_write(address, struct.pack(f"<{len(words)}I", *(w % 2**32 for w in words)))

    def _boxed(self, value):
        """An object: a small int, or the even number under which `value` is kept."""
        if isinstance(value, int) and -(2**30) <= value < 2**30:
            return 2 * value + 1
        self._objects.append(value)
        return 4 + 4 * len(self._objects)

    def _unboxed(self, word):
        return word >> 1 if word & 1 else None if word == _NONE else self._objects[word // 4 - 2]

    def _serve(self, cpu, address, *_):
        first, second = (_signed(cpu.reg_read(register)) for register in self._given[:2])
        services = {
            board.FROM_OBJECT: lambda word, _: int(self._unboxed(word)),
            board.TO_OBJECT: lambda value, _: self._boxed(value),
            board.FLOOR_DIVIDE: operator.floordiv,
            board.MODULO: operator.mod,
            _SWAP_GLOBALS: lambda *_: 0,
        }
        if address == _STUBS + 4 * board.CHECK_ARGUMENTS:
            raise TypeError("wrong number of arguments")
        cpu.reg_write(self._given[0], services[(address - _STUBS) // 4](first, second) % 2**32)

    def load(self, kernel):
        self.load_code(board.machine_code(kernel, self.arch, _TABLE_INDEX), _TABLE_INDEX)

    def load_code(self, code, table_index):
        self.cpu.mem_write(_CODE, code)
        self.cpu.ctl_flush_tb()
        self._put(_OBJECTS + 4 * table_index, _TABLE)

    def call(self, *arguments):
        cpu, self._objects, words, placed, free = self.cpu, [], [], [], _HEAP
        for item in arguments:
            if isinstance(item, bytearray):
                cpu.mem_write(free, bytes(item) + b"guard...")
                placed.append((free, item))
                # Every other buffer comes as an object, and the rest as addresses.
                item, free = (
                    float(free) if len(placed) % 2 else free,
                    free + len(item) // 4 * 4 + 16,
                )
            words.append(self._boxed(item))
        self._put(_ARGUMENTS, *words)
        values = [_FUNCTION, len(words), 0, _ARGUMENTS, _TOP - 16, _END + self._thumb]
        for register, value in zip([*self._given, self._stack, self._link], values, strict=True):
            cpu.reg_write(register, value)
        cpu.emu_start(_CODE + self._thumb, _END)
        for address, item in placed:
            assert cpu.mem_read(address + len(item), 8) == b"guard..."
            item[:] = cpu.mem_read(address, len(item))
        return self._unboxed(_signed(cpu.reg_read(self._given[0])))
