"""Two classes from body weight: the fitted curve, its boundary, and the loss that it minimises."""

import matplotlib.pyplot as plt
from sklearn.metrics import log_loss

from skl_linear import CEELogisticClassifier
from skl_linear.datasets import make_two_class_weights
from skl_linear.plot import BoundaryDisplay, LossSurfaceDisplay

X, y = make_two_class_weights()
model = CEELogisticClassifier().fit(X, y)
print(f"intercept {model.intercept_[0]:.4f}, slope {model.coef_[0, 0]:.4f}")
print(f"mean cross-entropy {log_loss(y, model.predict_proba(X)):.4f}")
print(f"boundary {model.decision_boundary_:.4f}")

figure = plt.figure(figsize=(13, 4), layout="constrained")
fit, surface, contours = (
    figure.add_subplot(1, 3, 1, title="The data and the fitted curve"),
    figure.add_subplot(1, 3, 2, title="The loss surface", projection="3d"),
    figure.add_subplot(1, 3, 3, title="Its contours"),
)
BoundaryDisplay.from_estimator(model, X, y, ax=fit)
fit.set_xlabel("body weight")
loss = LossSurfaceDisplay.from_estimator(model, X, y, ax=contours)
loss.plot(surface, kind="surface")
for ax in surface, contours:
    ax.set_xlabel("slope")
figure.savefig("body_weight.png", dpi=100)
