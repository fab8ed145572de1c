"""The stage of `anomaly`: it owns the states, and stands where a scaler's baseline would."""

from .. import unload
from ..engine.context import ALARM_CHANGES, FRAME_MASK, LEFT_TO_LEARN
from ..engine.stages import Stage
from ..fixedpoint.buffers import clear
from .watching import ARMED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from ..config.settings import Config
    from ..engine.plan import Plan


class Detector(Stage):
    columns = (("state", 0), ("anomaly", 10), ("alarm", 0))

    # setup.py fills these in
    plan: "Plan"
    names: "tuple[str, ...]"
    to_learn: int  # rows
    params: "array[int]"
    knees: "array[int]"
    means: "array[int]"
    variances: "array[int]"
    learner: "array[int]"
    episode: "array[int]"
    alarms: "array[int]"

    def build(self, plan: "Plan") -> None:
        from . import setup

        try:
            setup.build(self, plan)
        finally:
            unload(setup)

    def learn(self, rows: int) -> None:
        """End the alarm, and add what so many rows show to the states."""
        status, alarms = self.plan.status, self.alarms
        self.params[ARMED] = 1
        clear(self.episode, len(self.episode))
        for at in range(0, len(alarms), 2):
            if alarms[at]:
                alarms[at], alarms[at + 1] = 0, self.plan.cursor.frame()
        status[ALARM_CHANGES] = status[ALARM_CHANGES] + 1 & FRAME_MASK
        status[LEFT_TO_LEARN] = rows

    def relearn(self) -> int:
        """Forget the states and learn others. Returns the rows to blank, which are none."""
        clear(self.variances, len(self.variances))
        clear(self.learner, len(self.learner))
        self.learn(self.to_learn)
        return 0

    def teach(self, seconds: "float | None") -> None:
        from .timing import rows_in

        usual = min(self.plan.config["learn_s"], 60)
        rows = rows_in(self.plan, "seconds", usual if seconds is None else seconds)
        self.learn(max(rows, self.plan.status[LEFT_TO_LEARN]))
        if self.plan.limits:
            self.plan.limits.show()

    def calibrate(self) -> None:
        raise ValueError("anomaly has no drift monitor to calibrate; use teach or onnorm fit")

    def restart(self) -> int:
        """After a reset, a first learning starts again, and unfinished teaching is dropped."""
        status = self.plan.status
        if status[LEFT_TO_LEARN]:
            from .learning import abandon

            abandon(self.learner, self.variances)
            status[LEFT_TO_LEARN] = 0 if self.variances[0] else self.to_learn
        status[ALARM_CHANGES] = 0
        return 0

    def export(self) -> "Config | None":
        if self.plan.status[LEFT_TO_LEARN]:
            return None
        from . import constants

        try:
            return constants.export(self)
        finally:
            unload(constants)
