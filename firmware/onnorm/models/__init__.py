"""The `model` setting: a classifier over a row's features, whose verdict is two more columns."""

from .. import unload
from ..engine.stages import Stage
from .decision import SHARE_BITS, decide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..engine.plan import Plan


class Model(Stage):
    columns = (("prediction", 0), ("confidence", SHARE_BITS))

    def build(self, plan: "Plan") -> None:
        from . import stored

        try:
            tables = stored.opened(plan.config)
            model = plan.config["model"]
            if model["kind"] == "forest":
                from .forest import build
            else:
                from .network import build
            classes = len(model["labels"])
            scores = build(plan, tables, sum(1 for _ in plan.columns()), classes)
        finally:
            unload(stored)
        decide(plan, scores, classes, model["steady"], self.column)
