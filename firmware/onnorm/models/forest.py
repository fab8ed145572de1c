"""Decision trees, whose leaves' class shares are added up, as scikit-learn's forests do.

The tables are 16-bit: the number of trees, that of the entries to follow, then each tree in
preorder. A split is four entries, and its left branch follows it. A leaf is an entry for each class
that has a share in it.
"""

from .._viper import const, micropython, ptr16, ptr32
from ..engine.context import row_count, row_width
from ..fixedpoint.arithmetic import int16, int30
from ..fixedpoint.buffers import i32_zeros
from .decision import FEATURES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..engine.plan import Plan
    from .stored import Tables

MOST_TREES = const(256)
# A split's entries
_INPUT = const(0)
_RIGHT = const(1)  # where its right branch lies
_HIGH = const(2)  # the threshold's upper half, signed
_LOW = const(3)
SPLIT_ENTRIES = const(4)
# A leaf's entry: these flags, the class in the next 6 bits, and its share of 255 in the low 8
LEAF = const(0x8000)
MORE = const(0x4000)  # another entry follows


@micropython.viper
def _leaf(nodes: ptr16, rows: ptr32, inputs: int, root: int) -> int:
    """Where the row whose features start at `inputs` ends. It goes left if x <= threshold."""
    node = root
    while nodes[node] < int(LEAF):
        threshold = (int(int16(nodes[node + _HIGH])) << 16) + nodes[node + _LOW]
        if int(int30(rows[inputs + nodes[node + _INPUT]])) <= threshold:
            node += int(SPLIT_ENTRIES)
        else:
            node = nodes[node + _RIGHT]
    return node


@micropython.viper
def _vote(
    ctx: ptr32, rows: ptr32, roots: ptr32, nodes: ptr16, scores: ptr32, trees: int, classes: int
):
    """score = the sum of a class's shares in the leaves that a row reaches; at most 255 * 256."""
    for row in range(int(row_count(ctx))):
        first, inputs = row * classes, row * int(row_width(ctx)) + int(FEATURES)
        for label in range(classes):
            scores[first + label] = 0
        for tree in range(trees):
            at, entry = int(_leaf(nodes, rows, inputs, roots[tree])), int(MORE)
            while entry & int(MORE):
                entry = nodes[at]
                scores[first + (entry >> 8 & 63)] += entry & 255
                at += 1


def _roots(tables: "Tables", nodes: "array[int]", inputs: int, classes: int) -> "list[int]":
    """Where each tree starts, once every path is known to end in a sound leaf."""
    roots, at, last = [], 0, -1  # `last` is the class before, within a leaf
    branches: list[int] = []  # where those that are still to come claim to lie
    while at < len(nodes):
        entry = nodes[at]
        if last < 0 and branches:
            tables.require(branches.pop() == at, "a branch leads astray")
        elif last < 0:
            roots.append(at)
        if entry < LEAF:
            tables.require(last < 0 and at + SPLIT_ENTRIES < len(nodes), "a node is cut short")
            tables.require(entry < inputs, "a split reads past the row")
            branches += nodes[at + _RIGHT], at + SPLIT_ENTRIES
            at += SPLIT_ENTRIES
        else:
            label = entry >> 8 & 63
            tables.require(last < label < classes and entry & 255, "a leaf votes for no class")
            at, last = at + 1, label if entry & MORE else -1
    tables.require(last < 0 and not branches, "a tree is cut short")
    return roots


def build(plan: "Plan", tables: "Tables", inputs: int, classes: int) -> "array[int]":
    """Add the step, and return where it leaves each row's scores."""
    trees, entries = tables.take("H", 2)
    nodes = tables.take("H", entries)
    tables.finish()
    roots = _roots(tables, nodes, inputs, classes)
    tables.require(len(roots) == trees <= MOST_TREES, "the trees are miscounted or too many")
    scores = i32_zeros(plan.most_rows * classes)
    plan.step(_vote, plan.rows, roots, nodes, scores, trees, classes)
    return scores
