"""What the application asks of an output."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..sampler import Sampler


class Output:
    """The application calls these in turn. An exception in one starts the application again."""

    def start(self, sampler: "Sampler") -> None:
        """A new pipeline begins at frame 0. Allocate here."""

    def step(self, sampler: "Any") -> None:
        """Take `sampler.made` rows, quickly. `sampler` is None while none can be started."""

    def tell(self, event: str, text: str) -> None:
        """Take news: an event, and a line about it. This must not raise."""

    def stop(self) -> None:
        """Nothing is watched from now on, until `step` is called again."""
