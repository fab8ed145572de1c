"""Viper's names, on every runtime.

MicroPython's compiler acts on `@micropython.viper`, `const` and the pointer names by their
spelling, so they need only exist. Elsewhere the same kernels run as ordinary Python.
"""


def _same(thing):
    return thing


const = ptr8 = ptr16 = ptr32 = _same


class micropython:
    viper = native = staticmethod(_same)
