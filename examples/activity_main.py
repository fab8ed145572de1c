"""For the board: print each change of activity, under a config from `onnorm train`."""

from onnorm.app import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnorm.app.row import Row


def main() -> None:
    rows, current = Rows(), ""
    sure = rows.to_word("confidence", 0.6)  # to compare integers, which allocates nothing

    def on_row(row: "Row") -> None:
        nonlocal current
        if row["prediction"] != current and row.word("confidence") >= sure:
            current = row["prediction"]
            print(row.frame, current)

    rows.run(on_row)


if __name__ == "__main__":
    main()
