"""Compiles the firmware's viper functions: with LLVM for boards and the host, or for viper itself.

program     finds the kernels and constants of a package, across its imports
lower       one kernel and its helpers, as LLVM IR
machine     IR to machine code
board       a kernel as a function that MicroPython can call; mpy puts it into a module
host        a kernel as a function that CPython can call
modules     whole modules, for each kind of build; trim and names drop what a board need not hold
inline      for viper and bytecode: helpers written into their callers
registers   for viper: each loop's hottest variables in its two registers
cache       what was built, on disk
"""
