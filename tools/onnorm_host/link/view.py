"""The live view: the newest row, channel by channel, under the board's state."""

from collections.abc import Iterator

from rich import box
from rich.bar import Bar
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from onnorm.scaling.monitor import KINDS
from onnorm.units import column_units, unit

from ..console.notices import printable
from ..offline.decoder import Decoder
from .board import Board
from .capture import Capture
from .keys import HELP, Labels

_CELL = 11  # characters of a column
_METER, _METER_SCORE = 16, 4  # characters of a meter, and the score at its ends


def summary(board: Board) -> str:
    """The losses so far, the clipping and the bus's errors."""
    losses = board.losses
    lost = ", ".join(f"{losses.pop(what)} {what}" for what in ("frames", "rows") if losses[what])
    parts = [f"lost {lost}"] if lost else []
    parts = parts + [f"{what}: {count}" for what, count in losses.items()] or ["no losses"]
    if clipped := board.session.clipped:
        parts.append("clipped " + ", ".join(f"{name} {n}" for name, n in clipped.items()))
    if board.session.bus_errors:
        parts.append(f"failed I2C transfers: {board.session.bus_errors}")
    return "; ".join(parts)


def _meter(score: float) -> Bar:
    begin, end = sorted((_METER_SCORE, _METER_SCORE + score))
    return Bar(2 * _METER_SCORE, begin, end, color="cyan")


class View:
    def __init__(self, board: Board, capture: Capture, labels: Labels | None) -> None:
        self.board, self.capture, self.labels = board, capture, labels
        self.decoder = Decoder(board.pipeline)
        config = board.pipeline.config
        signals = config["channels"] + [d.split("=")[0].strip() for d in config.get("derived", ())]
        self.cells: dict[str, dict[str, int]] = {}  # signal, then feature: index among the values
        for index, column in enumerate(board.pipeline.columns[2:]):
            if signal := max(
                (s for s in signals if column.startswith(s + "_")), key=len, default=""
            ):
                self.cells.setdefault(signal, {})[column[len(signal) + 1 :]] = index

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        board, config = self.board, self.board.pipeline.config
        pace = f"hop {config['hop']}"
        if trigger := config.get("trigger"):
            pace = f"at each peak of {trigger['signal']} over {trigger['above']:g}"
        yield Text.assemble(
            (printable(f"{board.info['chip']} on {board.transport.name}"), "bold"),
            f"   {board.pipeline.rate_hz:g} Hz   window {config['window']}, {pace}",
        )
        state, good = self._state()
        trouble = summary(board)
        yield Text.assemble(
            (state, "green" if good else "yellow"),
            f"   {self.capture.count} rows   board idle {board.status.idle:.0%}   ",
            (trouble, "" if trouble == "no losses" else "red"),
        )
        yield from self._alarms()
        if "model" in config:
            yield self._prediction()
        if self.labels:
            yield self._labels(self.labels)
        yield self._table(options)  # after the state, since a short terminal cuts the end off
        yield Text(f"Ctrl-C ends the {'recording' if self.capture.raw else 'stream'}", "dim")

    def _state(self) -> tuple[str, bool]:
        board, latest = self.board, self.capture.latest
        config, status = board.pipeline.config, board.status
        if not board.session.attached:
            return "waiting for the board", False
        if not status.online:
            return "sensor missing", False
        if status.to_learn:
            in_rows = config["scale"] == "features" or "anomaly" in config
            frames = status.to_learn * (config["hop"] if in_rows else 1)
            return f"learning, {frames / board.pipeline.rate_hz:.0f} s to go", False
        if latest is None:
            return f"waiting for the first {'movement' if 'trigger' in config else 'row'}", False
        return ("ready", True) if latest[1] else ("warming up", False)

    def _alarms(self) -> Iterator[Text]:
        board, latest = self.board, self.capture.latest
        if "anomaly" in board.pipeline.config and latest is not None and not board.status.to_learn:
            row = dict(
                zip(board.pipeline.columns[2:], self.decoder.values(latest[None])[0], strict=True)
            )
            score = f"anomaly {row['anomaly']:.2f}", "yellow" if row["anomaly"] >= 1 else "green"
            yield Text.assemble(f"state {row['state']:.0f}   ", score, ("   the limit is 1", "dim"))
        if board.status.why:
            yield Text(printable(f"alarm: {board.status.why}"), "bold red")
            return
        alarms = board.status.alarms
        for kind in sorted({kind for kind, _ in alarms.values()} - {0}):
            names = ", ".join(name for name in alarms if alarms[name][0] == kind)
            yield Text(f"drift alarm, {KINDS[kind]}: {names}", "bold red")

    def _prediction(self) -> Text:
        latest, column = self.capture.latest, self.board.pipeline.columns.index("prediction")
        if latest is None or not latest[1]:
            return Text("prediction: none yet", "dim")
        prediction, confidence = self.decoder.values(latest[None])[0, column - 2 : column]
        label = printable(self.decoder.label(prediction, True))
        return Text.assemble("prediction: ", (f" {label} ", "bold reverse"), f"  {confidence:.0%}")

    def _table(self, options: ConsoleOptions) -> Table:
        config, latest = self.board.pipeline.config, self.capture.latest
        values = None if latest is None else self.decoder.values(latest[None])[0]
        features = list(dict.fromkeys(f for cells in self.cells.values() for f in cells))
        room = options.max_width - 10 - max(map(len, self.cells))
        shown = features[: max(1, room // _CELL)]
        scores = config["scale"] != "none" and not options.ascii_only
        metered = scores and room - len(shown) * _CELL > _METER + 2
        more = f"and {len(features) - len(shown)} more in the CSV" if shown != features else None
        table = Table(box=box.SIMPLE_HEAD, caption=more, caption_justify="left", padding=0)
        table.add_column()
        formats, units = self.board.pipeline.formats()[2:], column_units(self.board.pipeline)[2:]
        own = {f: units[i] for c in self.cells.values() for f, i in c.items() if not formats[i][2]}
        for feature in shown:
            heading = f"{feature}\n{own[feature]}" if own.get(feature) else feature
            table.add_column(Text(heading), justify="right", min_width=_CELL - 1)
        table.add_column(style="dim")
        if metered:
            table.add_column(Text(f"{shown[0]} ±{_METER_SCORE}"), justify="center", width=_METER)
        for signal, cells in self.cells.items():
            numbers = [
                "" if values is None or f not in cells else f"{values[cells[f]]:.3f}" for f in shown
            ]
            channels = [formats[index][2] for index in cells.values() if formats[index][2]]
            scale = unit(channels[0]) if channels else "" if config["scale"] == "none" else "score"
            meter = [_meter(float(numbers[0] or 0))] if metered else []
            table.add_row(Text(signal, "bold"), *numbers, f"  {scale} ", *meter)
        return table

    @staticmethod
    def _labels(labels: Labels) -> Text:
        if labels.typing is not None:
            return Text(f"new label: {labels.typing}_")
        text = Text("label: ")
        for number, name in enumerate(labels.names, 1):
            text.append(
                f" {number} {printable(name)} ", "reverse" if name == labels.current else ""
            )
        return text.append(f"   ({HELP})", "dim")
