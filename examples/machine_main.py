"""For the board: learn how a healthy machine vibrates, then tell when that changes."""

from onnorm.app import Rows
from onnorm.scaling.monitor import KINDS


def main() -> None:
    rows = Rows()  # with the stored baseline, if it learned one before the power went
    pipeline = rows.pipeline
    told = [0] * len(pipeline.watched)
    print("learning: keep the machine running as usual" if rows.learning else "watching")

    def on_row(row: memoryview) -> None:
        if rows.note:  # what became of the baseline
            print(rows.note)
            rows.note = ""
        for column in range(len(told)):
            kind = pipeline.alarms[2 * column]
            if kind != told[column]:
                told[column] = kind
                # Switch a lamp or a relay here: any(told) says whether an alarm stands.
                print(row[0], pipeline.watched[column], KINDS[kind])

    rows.run(on_row, lambda lost: print("lost frames:", lost))


if __name__ == "__main__":
    main()
