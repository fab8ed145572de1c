"""A live board's rows, for a program or for `onnorm stream`."""

from collections.abc import Callable, Iterator
from typing import Any

from onnorm.app import packets

from .. import config as configs
from ..console import notices
from ..errors import UserError
from ..offline.decoder import Decoder
from .connection import Connection, Transport
from .session import Data, Session, Start, mismatch
from .wire import HEADROOM, link_load


class Board(Connection):
    """Iterate over it for rows, as dicts by column name. Losses and alarms go to `tell`."""

    def __init__(
        self,
        transport: Transport,
        config: Any = None,
        *,
        record: bool = False,
        relearn: bool = False,
        teach: int | None = None,
        tell: Callable[[str], None] = notices.tell,
    ) -> None:
        super().__init__(transport)
        self.tell = tell
        try:
            self.attach(Session())  # look first: a board that is refused keeps its state
            self._check(config, record)
            order = self._order(relearn, teach)
            if record or order:
                self.attach(Session(record, order))
        except BaseException:
            self.close()
            raise
        self._decoder = Decoder(self.pipeline)
        self._rows = self._dicts()

    pipeline = property(lambda self: self.session.pipeline)
    info = property(lambda self: self.session.info)
    status = property(lambda self: self.session.status)
    losses = property(lambda self: +self.session.losses)

    def _order(self, relearn: bool, teach: int | None) -> tuple[int, int] | None:
        """The command for either, if the board's twin takes it. To teach for 0 s is the default."""
        if not relearn and teach is None:
            return None
        if self.pipeline.config["policy"] != "learn":
            raise UserError('the board has no baseline to learn; flash "policy": "learn"')
        if teach is None:
            return packets.LEARN, 0
        try:
            self.pipeline.teach(teach or None)
        except ValueError as error:
            raise UserError(f"the board cannot be taught: {error}") from error
        return packets.TEACH, teach

    def _check(self, config: Any, record: bool) -> None:
        pipeline, ours = self.pipeline, self.pipeline.config
        if config is not None and (changed := mismatch(ours, configs.load(config).settings)):
            raise UserError(
                f"the board's config differs in {', '.join(changed)}; "
                "install this one with `onnorm flash --config`"
            )
        if not record:
            return
        limit = self.info.get("link_bytes_per_s")
        shape = pipeline.width, ours["hop"]
        needed = HEADROOM * link_load(*shape, pipeline.rate_hz, len(ours["channels"]))
        if limit and needed > limit:
            rate = pipeline.rate_hz / 2
            while rate > 20 and HEADROOM * link_load(*shape, rate, len(ours["channels"])) > limit:
                rate /= 2
            raise UserError(
                f"a recording needs {needed:,.0f} bytes a second, and the board's link carries "
                f"{limit:,}; flash a config with rate_hz {rate:.0f}, or fewer channels"
            )

    def _dicts(self) -> Iterator[dict[str, Any]]:
        while True:
            for event in self.poll():
                if isinstance(event, str):
                    self.tell(event)
                elif isinstance(event, Start):
                    self._decoder.restart()
                elif isinstance(event, Data) and len(event.rows):
                    parts = (part.tolist() for part in self._decoder.decode(event.rows))
                    for frame, ready, values in zip(*parts, strict=True):
                        row = dict(zip(self.pipeline.columns, (frame, ready, *values), strict=True))
                        if "prediction" in row:
                            row["prediction"] = self._decoder.label(row["prediction"], ready)
                        yield row

    def __iter__(self) -> "Board":
        return self

    def __next__(self) -> dict[str, Any]:
        return next(self._rows)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    port: str | None = None, config: Any = None, timeout: float | None = None, **options: Any
) -> Board:
    """Attach to the board on `port`, or to the only one. With `config`, refuse one that differs."""
    from .serial_port import SerialPort

    wanted = None if config is None else configs.load(config)
    return Board(SerialPort(port, timeout), wanted, **options)
