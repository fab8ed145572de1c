"""For the board: learn how a healthy machine vibrates, then tell when that changes."""

from onnorm.app import Rows


def main() -> None:
    rows = Rows()  # with the stored states, if it learned them before the power went
    print("learning: run the machine in every healthy way" if rows.learning else "watching")

    def on_row(row: object) -> None:
        if rows.note:  # what became of the baseline
            print(rows.note)
            rows.note = ""

    def on_alarm(why: str) -> None:
        print(rows.pipeline.frame, why or "back to normal")  # stop the machine here, if you will

    rows.run(on_row, lambda lost: print("lost frames:", lost), on_alarm=on_alarm)


if __name__ == "__main__":
    main()
