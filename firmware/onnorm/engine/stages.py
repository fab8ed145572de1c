"""What works on the rows once the features are in them. To add a stage, give it a line below."""

from .window import blank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ..config.settings import Config
    from .plan import Plan


class Stage:
    """It is made before the rows are laid out, and built after the stages before it."""

    columns: "Sequence[tuple[str, int]]" = ()  # those that it adds, as (name, fraction bits)
    column = 0  # where the first of them lies in a row

    def __init__(self, plan: "Plan") -> None:
        pass

    def build(self, plan: "Plan") -> None:
        """Add its steps."""
        raise NotImplementedError


class WarmUp(Stage):
    def build(self, plan: "Plan") -> None:
        updates = plan.hop if plan.config["scale"] == "samples" else 1
        plan.step(blank, plan.cursor.words, plan.rows, updates)


def stages(config: "Config") -> "Iterator[type[Stage]]":
    """Those that a config asks for, in order."""
    # fmt: off
    if config["keep"] != ["*"]: from .keep import Keep; yield Keep
    if config["scale"] == "features": from ..scaling.table import RowScaler; yield RowScaler
    if config["scale"] != "none": yield WarmUp
    if "model" in config: from ..models import Model; yield Model
    if "anomaly" in config: from ..anomaly.detector import Detector; yield Detector
    if "limits" in config: from ..anomaly.limits import Limits; yield Limits
    # fmt: on
