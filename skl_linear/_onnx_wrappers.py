"""What the scikit-learn wrappers round a classifier need from its ONNX converter.

skl2onnx does not pass a request for scores through a pipeline or a search, and converts a few
wrappers to another model than Python's. Both would go unnoticed.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline

from ._pipelines.unwrap import unwrap

# These put out whatever their classifier does.
TRANSPARENT = Pipeline, GridSearchCV


def needs_scores(model: Any, converted: Iterable[Any], was_asked: Callable[[Any], bool]) -> bool:
    """Whether ``model`` must put out scores, not probabilities; raise if no output would do.

    ``converted`` are the estimators in the graph. ``was_asked`` reads one's ``raw_scores`` option.
    """
    parents = {id(member): outer for top in converted for member, outer in _nesting(top)}

    def needs(member: Any) -> bool:
        outer = parents.get(id(member))
        if outer is None:
            return was_asked(member)
        if isinstance(outer, TRANSPARENT):
            return needs(outer) or was_asked(member)
        gives_scores = needs(outer)
        if cause := _fault(outer, gives_scores, was_asked(outer)):
            raise ValueError(f"skl2onnx would change this {type(outer).__name__}: {cause}.")
        if isinstance(outer, StackingClassifier) and member is not outer.final_estimator_:
            position = [id(base) for base in outer.estimators_].index(id(member))
            return bool(outer.stack_method_[position] == "decision_function")
        passes_on = isinstance(outer, OneVsRestClassifier | BaggingClassifier | StackingClassifier)
        return isinstance(outer, CalibratedClassifierCV) or (gives_scores and passes_on)

    return needs(model)


def _nesting(outer: Any) -> Iterator[tuple[Any, Any]]:
    """Each fitted classifier inside ``outer``, at any depth, with the wrapper that holds it."""
    state = getattr(outer, "__dict__", {})
    members = [state.get(name) for name in ("best_estimator_", "estimator_", "final_estimator_")]
    members += [*state.get("estimators_", ()), *(step for _, step in state.get("steps", ()))]
    members += [pair.estimator for pair in state.get("calibrated_classifiers_", ())]
    for member in members:
        if member is not None:
            yield member, outer
            yield from _nesting(member)


def _fault(wrapper: Any, gives_scores: bool, was_asked: bool) -> str | None:
    if isinstance(wrapper, TunedThresholdClassifierCV | FixedThresholdClassifier):
        return (
            "it may drop the threshold, or compare one for scores with probabilities. Export "
            "estimator_, and apply the threshold to its output"
        )
    if isinstance(wrapper, CalibratedClassifierCV) and wrapper.method != "sigmoid":
        return f'it does not reproduce method="{wrapper.method}". Use method="sigmoid"'
    if isinstance(wrapper, OneVsOneClassifier):
        return "it counts the votes differently. Fit the classifier to all the classes at once"
    if isinstance(wrapper, StackingClassifier):
        allowed = {"predict_proba", "decision_function" if len(wrapper.classes_) > 2 else None}
        if not allowed.issuperset(wrapper.stack_method_):
            return 'it stacks other columns. Use stack_method="predict_proba"'
    if isinstance(wrapper, OneVsRestClassifier) and not (gives_scores or wrapper.multilabel_):
        inner = (unwrap(member).classifier for member in wrapper.estimators_)
        if len({getattr(member, "temperature_", 1.0) for member in inner}) > 1:
            return (
                "it predicts by probability, where Python predicts by score. Fit the classifier "
                "to all the classes at once"
            )
    if gives_scores and not was_asked and hasattr(wrapper, "decision_function"):
        return "it would give probabilities for scores. Move the pipeline or search to the outside"
    return None
