"""For the board: name the activity in each row, with the model.txt of activity_train.py."""

import json
from array import array

from onnorm.app import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


class Model:
    """A forest in emlearn's CSV. Its own module for boards takes 16-bit features; rows have 32."""

    def __init__(self, lines: "Iterator[str]") -> None:
        facts = json.loads(next(lines))
        if facts["format"] != 1:
            raise ValueError(
                "the model is from a later activity_train.py; use its activity_main.py"
            )
        self.fingerprint, self.labels = facts["fingerprint"], facts["labels"]
        self._roots, self._nodes, self._leaves = array("i"), array("i"), array("i")
        tables = {"r": self._roots, "n": self._nodes, "l": self._leaves}
        for line in lines:
            kind, *cells = line.strip().split(",")
            if kind in tables:
                for cell in cells:  # thresholds are whole, and a board's float might round them
                    tables[kind].append(int(cell.split(".")[0]))
        self._votes = [0] * len(self.labels)

    def predict(self, row: "Sequence[int]") -> str:
        """The label that most trees vote for, or the first of those that tie. Allocates nothing."""
        nodes, votes = self._nodes, self._votes
        for label in range(len(votes)):
            votes[label] = 0
        for node in self._roots:
            while node >= 0:
                at = 4 * node  # feature, threshold, left, right; `frame` and `ready` come first
                child = nodes[at + 2] if row[2 + nodes[at]] < nodes[at + 1] else nodes[at + 3]
                node = node + child if child >= 0 else child
            votes[self._leaves[-1 - node]] += 1
        return self.labels[votes.index(max(votes))]


def main() -> None:
    with open("model.txt") as file:
        model = Model(file)

    def on_row(row: "Sequence[int]") -> None:
        if row[1]:  # ready
            print(row[0], model.predict(row))

    # A board that was flashed with any other config stops here, and says so.
    Rows(model.fingerprint).run(on_row, lambda lost: print("lost frames:", lost))


if __name__ == "__main__":
    main()
