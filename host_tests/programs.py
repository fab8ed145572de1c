"""Seeded random kernels that use all that the compiler knows, and keep to the rules for kernels."""

import random

SIZE = 16  # items in each buffer
_VARIABLES = ("a", "b", "c", "d")
_POINTERS = {"octets": 255, "halves": 65535, "words": 0x7FFF}
_ARGUMENTS = "octets: ptr8, halves: ptr16, words: ptr32, a: int, b: int"


class _Writer:
    """Every value stays within 16 bits, so that every product fits the word."""

    def __init__(self, seed):
        self.r, self.helpers, self.serial = random.Random(seed), [], 0
        self.variables = _VARIABLES[:2]  # those that have a value

    def value(self, depth):
        r = self.r
        if depth <= 0:
            return r.choice([*self.variables * 2, "_K", str(r.randint(-300, 300))])
        x, y = self.value(depth - 1), self.value(depth - r.randint(1, 2))
        forms = [
            lambda: f"(({x} {r.choice('+-*')} {y} & 65535) - 32768)",
            lambda: f"({x} {r.choice('&|^')} {y})",
            lambda: f"({x} >> ({y} & 15))",
            lambda: f"({x} << ({y} & 7) >> 8)",
            lambda: f"({x} {r.choice(['//', '%'])} ({y} | 3))",
            lambda: f"({x} {r.choice(['//', '%'])} {r.choice([1, 2, 7, 8, 100, -4, -5])} >> 1)",
            lambda: f"({r.choice(list(_POINTERS))}[{x} & {SIZE - 1}] >> 1)",
            lambda: f"({x} if {self.test(depth - 1)} else {y})",
        ]
        if self.helpers:
            forms += [lambda: f"int({r.choice(self.helpers)}(octets, halves, words, {x}, {y}))"]
        return r.choice(forms)()

    def test(self, depth):
        r, x, y = self.r, self.value(depth), self.value(depth - 1)
        forms = [
            lambda: x,
            lambda: f"{x} {r.choice(['<', '<=', '>', '>=', '==', '!='])} {y}",
            lambda: f"-9 < {x} <= {r.choice(self.variables)}",
        ]
        if depth > 0:
            forms += [
                lambda: f"not ({self.test(depth - 1)})",
                lambda: f"({self.test(depth - 1)}) {r.choice(['and', 'or'])} ({self.test(depth)})",
            ]
        return r.choice(forms)()

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.r.randint(1, 3)) for line in self.lines(depth, in_loop)]
        return ["    " + line for line in lines]

    def lines(self, depth, in_loop):
        r, (one, other) = self.r, self.r.sample(_VARIABLES, 2)
        pointer, mask = r.choice(list(_POINTERS.items()))
        item = f"{pointer}[{self.value(1)} & {SIZE - 1}]"
        leave = r.choice([f"return {self.value(1)}", *["break", "continue"] * in_loop])
        self.serial += 1
        count = f"n{self.serial}"
        forms = [
            lambda: [f"{one} = {self.value(3)}"],
            lambda: [f"{one} = {other} = {self.value(2)}"],
            lambda: [f"{one}, {other} = {other}, {self.value(2)}"],
            lambda: [f"{one} ^= {self.value(2)}"],
            lambda: [f"{item} = {self.value(2)} & {mask}"],
            lambda: [f"{pointer}[{one} & {SIZE - 1}] ^= {self.value(2)} & {mask}"],
            lambda: [f"if {self.test(1)} and {one} & 3 == 1:", "    " + leave],
        ]
        ranges = [f"{one} & 3", f"{one} & 3, {other} & 7", f"5, {one} & 3, -2", "0, 7, 3"]
        if depth > 0:
            forms += 2 * [
                lambda: (
                    [f"if {self.test(2)}:", *self.block(depth - 1, in_loop)]
                    + ["else:", *self.block(depth - 1, in_loop)] * r.randint(0, 1)
                ),
                lambda: (
                    [f"for {r.choice([one, count])} in range({r.choice(ranges)}):"]
                    + self.block(depth - 1, True)
                ),
                lambda: (
                    [f"{count} = 3", f"while {count} and ({self.test(1)}):"]
                    + [f"    {count} -= 1", *self.block(depth - 1, True)]
                ),
            ]
        return r.choice(forms)()

    def kernel(self, name, body):
        return "\n".join(["@micropython.viper", f"def {name}({_ARGUMENTS}) -> int:", *body, "", ""])


def program(seed):
    """A module whose kernel `main(octets, halves, words, a, b)` calls up to three helpers."""
    writer = _Writer(seed)
    text = f"_K = const({writer.r.randint(-999, 999)})\n"
    text += writer.kernel("_formula", [f"    return {writer.value(2)}"])
    writer.variables = _VARIABLES
    writer.helpers.append("_formula")
    for name, depth in (("_inner", 1), ("_outer", 1), ("main", 2)):
        body = ["    c, d = a ^ b, _K", *writer.block(depth, False), *writer.block(depth, False)]
        text += writer.kernel(name, [*body, f"    return {writer.value(2)} ^ a ^ b ^ c ^ d"])
        writer.helpers.append(name)
    return text + "ENTRY = main\n"
