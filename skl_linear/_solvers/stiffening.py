"""How a preconditioner is made stiffer than the Hessian, for safer steps from afar."""

from dataclasses import replace
from typing import NamedTuple

from .._data.source import Source
from .._model.loss import tempered
from .._model.objective import Collector, Point
from .._model.penalty import Penalty

# The curvature is tempered while the gap is this many rows a column, enough to hide a small group
# that is far on the wrong side.
FAR_GAP = 1.0
# Classes are nearly apart below this share of the null model's loss. Most rows are then deep and
# bound no step, but more ridge keeps each step shorter than the parameters themselves.
APART = 0.2
# The ridge gains this many times the gap over the penalty term, up to a limit.
DAMPING, MOST_DAMPING = 3.0, 1e4


class Stiffening(NamedTuple):
    #: Whether rows far on the wrong side get some curvature, and the lead of the worst.
    is_tempered: bool = False
    worst_lead: float = 0.0
    #: The factor on the ridge.
    damping: float = 1.0

    @classmethod
    def after(cls, point: Point, gap: float, source: Source, may_damp: bool) -> "Stiffening":
        """What suits a preconditioner that is built one step on from ``point``."""
        damping, term = 1.0, point.value - point.loss
        if may_damp and term > 0 and point.loss < APART * source.null_loss:
            damping = min(1 + DAMPING * min(gap, point.value) / term, MOST_DAMPING)
        return cls(gap >= FAR_GAP * source.width, point.worst_lead, damping)

    def collector(self, collect: Collector) -> Collector:
        if not self.is_tempered:
            return collect
        return lambda block, residuals: collect(block, tempered(residuals, self.worst_lead))

    def penalty(self, penalty: Penalty) -> Penalty:
        if self.damping == 1:
            return penalty
        return replace(penalty, ridge=self.damping * penalty.ridge)


AS_IT_IS = Stiffening()
