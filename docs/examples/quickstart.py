"""A tuned model in one fit beside scikit-learn's grid search, then two worked examples."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier
from skl_linear.datasets import make_diagonal_bands, make_two_class_weights

print("1. Breast cancer, with its columns as they come")
X, y = load_breast_cancer(return_X_y=True)
auto = CEELogisticClassifier(C="auto")
pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
grid = {"logisticregression__C": np.logspace(-4, 4, 10)}
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss")
for name, model in ('C="auto"', auto), ("a grid search of LogisticRegression", search):
    found = cross_validate(
        model, X, y, scoring="neg_log_loss", cv=StratifiedKFold(shuffle=True, random_state=0)
    )
    loss, seconds = -found["test_score"].mean(), found["fit_time"].min()
    print(f"{name:36} held-out log-loss {loss:.4f}, {1000 * seconds:.0f} ms a fit")
print(auto.fit(X, y).decision_boundary_)

print("\n2. Two classes from body weight, by logistic regression")
X, y = make_two_class_weights()
model = CEELogisticClassifier().fit(X, y)
print(f"intercept {model.intercept_[0]:.6f}, slope {model.coef_[0, 0]:.6f}")
print(f"mean cross-entropy {log_loss(y, model.predict_proba(X)):.6f}")
print(f"boundary {model.decision_boundary_:.6f}")

print("\n3. Three diagonal bands, by least squares")
X, y = make_diagonal_bands()
model = LeastSquaresOneOfKClassifier().fit(X, y)
print(model.decision_boundary_)
print(f"accuracy {model.score(X, y):.3f}")
