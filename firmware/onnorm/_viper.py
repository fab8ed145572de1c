"""Viper's names, on every runtime.

MicroPython's compiler acts on `@micropython.viper`, `const` and the pointer names by their
spelling, so they need only exist. Elsewhere the same kernels run as ordinary Python.
"""


def ptr8(buffer):
    return buffer


ptr16 = ptr32 = ptr8

try:
    import micropython
    from micropython import const
except ImportError:
    const = ptr8

    class micropython:
        viper = native = staticmethod(ptr8)
