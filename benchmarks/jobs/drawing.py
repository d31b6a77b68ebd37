"""Drawing a boundary, from the fitted model to pixels."""

from functools import partial

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression

from skl_linear import CEELogisticClassifier
from skl_linear.plot import BoundaryDisplay

from ..measure import Contender, Row, compare
from ..workloads import gaussian

SHAPES = {"2 classes": (300, 2), "10 classes": (300, 10), "a million points": (10**6, 3)}


def drawing(name: str, shading: bool) -> Row:
    n_rows, n_classes = SHAPES[name]
    X, y, _ = gaussian(n_rows, 2, n_classes)
    ours, theirs = CEELogisticClassifier(C=1.0).fit(X, y), LogisticRegression().fit(X, y)

    def draw_ours() -> None:
        canvas = FigureCanvasAgg(Figure())
        BoundaryDisplay.from_estimator(ours, X, y, shading=shading, ax=canvas.figure.subplots())
        canvas.draw()

    def draw_theirs() -> None:
        canvas, method = FigureCanvasAgg(Figure()), "predict_proba" if shading else "predict"
        display = DecisionBoundaryDisplay.from_estimator(
            theirs, X, grid_resolution=1000, response_method=method, ax=canvas.figure.subplots()
        )
        display.ax_.scatter(*X.T, c=y)
        canvas.draw()

    peers = {"DecisionBoundaryDisplay": Contender(draw_theirs)}
    return compare("drawing", name + ", shaded" * shading, Contender(draw_ours), peers)


JOBS = {
    "drawing": {
        **{name: partial(drawing, name, shading=False) for name in SHAPES},
        **{f"{name}, shaded": partial(drawing, name, shading=True) for name in list(SHAPES)[:2]},
    }
}
