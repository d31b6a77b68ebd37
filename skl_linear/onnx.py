"""ONNX export, with the ``onnx`` extra. Importing this module registers the estimators.

After that, ``skl2onnx.to_onnx`` and ``convert_sklearn`` take them, alone or in a wrapper.
"""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

from ._onnx_wrappers import needs_scores
from ._pipelines.unwrap import dense_coef
from .drop_in import LogisticRegression, RidgeClassifier
from .least_squares import LeastSquaresOneOfKClassifier
from .least_squares_cv import LeastSquaresOneOfKClassifierCV
from .logistic import CEELogisticClassifier
from .logistic_cv import CEELogisticClassifierCV

__all__ = ["to_onnx"]


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """Scores are computed in double precision, since raw columns can cancel most of float32's."""
    model = operator.raw_operator
    label, probabilities = operator.outputs

    def constant(values: Any, kind: int = TensorProto.DOUBLE) -> str:
        name = scope.get_unique_variable_name("constant")
        container.add_initializer(name, kind, list(values.shape), values.ravel().tolist())
        return name

    def node(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or scope.get_unique_variable_name(kind.lower())
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, list(inputs), [output], name=name, **attributes)
        return output

    def was_asked(estimator: Any) -> bool:
        return bool(container.get_options(estimator, fail=False).get("raw_scores"))

    coef, intercept = dense_coef(model), np.atleast_1d(model.intercept_)
    if len(coef) == 1:  # skl2onnx gives two classes the scores -z and z.
        coef, intercept = coef * [[-1], [1]], intercept * [-1, 1]
    rows = node("Cast", operator.inputs[0].full_name, to=TensorProto.DOUBLE)
    scores = node("Add", node("MatMul", rows, constant(coef.T)), constant(intercept))
    result, converted = scores, [each.raw_operator for each in scope.operators.values()]
    is_double = isinstance(probabilities.type, DoubleTensorType)
    if not needs_scores(model, converted, was_asked) and hasattr(model, "predict_proba"):
        # The sigmoid of z is the softmax of -z/2 and z/2.
        temperature = getattr(model, "temperature_", 1.0) * (
            2 if len(coef) > len(dense_coef(model)) else 1
        )
        result = node("Softmax", node("Div", scores, constant(np.array([temperature]))), axis=1)
        if not is_double:  # The losers drop a last digit, so that none rounds to a tie.
            every = constant(np.arange(len(coef)), TensorProto.INT64)
            wins = node("Equal", node("ArgMax", scores, axis=1), every)
            lower = node("Mul", result, constant(np.array([1 - 2.0**-22])))
            result = node("Where", wins, result, lower)
    kind = TensorProto.DOUBLE if is_double else TensorProto.FLOAT
    node("Cast", result, output=probabilities.full_name, to=kind)

    if model.classes_.dtype.kind in "OUS":
        classes = constant(np.char.encode(model.classes_.astype(str)), TensorProto.STRING)
    else:
        classes = constant(model.classes_.astype(np.int64), TensorProto.INT64)
    node("Gather", classes, node("ArgMax", scores, axis=1, keepdims=0), output=label.full_name)


for _estimator in (
    CEELogisticClassifier,
    CEELogisticClassifierCV,
    LeastSquaresOneOfKClassifier,
    LeastSquaresOneOfKClassifierCV,
    LogisticRegression,
    RidgeClassifier,
):
    update_registered_converter(
        _estimator,
        f"SklLinear{_estimator.__name__}",
        calculate_linear_classifier_output_shapes,
        _convert,
        options={
            "zipmap": [True, False, "columns"],
            "nocl": [False],
            "raw_scores": [False, True],
            "output_class_labels": [False, True],
        },
    )
