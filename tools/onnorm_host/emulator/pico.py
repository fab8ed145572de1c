"""An emulated Pico in a process of its own."""

import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from ..deploy.ports import DATA_SUFFIX
from ..deploy.repl import Repl
from ..errors import UserError, require
from . import images


class Pico:
    """A context manager for a Pico with a simulated sensor on GP4 and GP5.

    image: a UF2 file, "micropython" (the default) or "circuitpython".
    play: a recording's path, or a source from `onnorm_host.sim`; generated motion by default.
    files: board path to content, present from power-on.
    sensor: further arguments of `sim.Chip`, such as {"model": "lsm6ds33"}; False for no sensor.
    """

    def __init__(
        self,
        image: str | Path | None = None,
        play: Any = None,
        files: Mapping[str, bytes | str] | None = None,
        sensor: Mapping[str, Any] | bool = True,
    ) -> None:
        if sys.platform == "win32":
            raise UserError("the emulator needs pseudo-terminals; on Windows, run it under WSL")
        require("rp2040py", "emulate")
        require("littlefs", "emulate")
        if isinstance(play, str | Path):
            from ..recording.playback import playback
            from ..recording.reader import Recording

            play = playback(Recording(play, any_rate=True))
        chip = {"source": play}
        self._arguments = (
            images.find(image),
            {name: d.encode() if isinstance(d, str) else d for name, d in (files or {}).items()},
            None if sensor is False else chip if sensor is True else {**chip, **sensor},
        )

    def __enter__(self) -> "Pico":
        self._process: Any = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.machine"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, whose end also ends this
        )
        ports = self._ask(self._arguments).split()
        self.port = self.data_port = ports[0]
        self._links = TemporaryDirectory(prefix="onnorm-")
        if len(ports) > 1:  # named so that the first leads to the second
            self.port = str(Path(self._links.name, "circuitpython"))
            self.data_port = self.port + DATA_SUFFIX
            Path(self.port).symlink_to(ports[0])
            Path(self.data_port).symlink_to(ports[1])
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._links.cleanup()

    def run(self, code: str, timeout: float = 120, fresh: bool = True) -> str:
        """Stop what is running, run `code`, and return what it printed.

        `fresh` soft-resets the board first. An exception there is a `deploy.repl.BoardError`.
        """
        with Repl(self.port, soft_reset=fresh, patience=max(timeout, 120)) as repl:
            return repl.run(code, timeout)

    def reset(self) -> None:
        """Cut the power and bring it back. The ports keep their names."""
        self._ask(("power_cycle", ()))

    def seconds(self) -> float:
        """The board's time since the emulator began."""
        return float(self._ask(("seconds", ())))

    def play(self, source: Any) -> None:
        """Let the sensor feel another source from `onnorm_host.sim`."""
        self._ask(("play", (source,)))

    def pin(self, number: int) -> int | None:
        """The level to which the board drives a GPIO; None if it floats."""
        level = self._ask(("pin", (number,))).strip()
        return int(level) if level.isdigit() else None

    def unplug_sensor(self, ms: int | None = None) -> None:
        """Take the sensor away for `ms` of the board's time, or until `plug_sensor`."""
        self._ask(("unplug", (ms,)))

    def plug_sensor(self) -> None:
        self._ask(("plug", ()))

    def wait(self) -> NoReturn:
        """Run until interrupted."""
        self._process.wait()
        raise UserError("the emulator stopped; check that the image is firmware for the Pico")

    def _ask(self, message: object) -> str:
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()
        return self._process.stdout.readline().decode() or self.wait()
