"""Two worked examples, then a grid-searched pipeline beside scikit-learn's."""

import time

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier
from skl_linear.datasets import make_diagonal_bands, make_two_class_weights

print("1. Two classes from body weight, by logistic regression")
X, y = make_two_class_weights()
model = CEELogisticClassifier().fit(X, y)
print(f"intercept {model.intercept_[0]:.6f}, slope {model.coef_[0, 0]:.6f}")
print(f"mean cross-entropy {log_loss(y, model.predict_proba(X)):.6f}")
print(f"boundary {model.decision_boundary_:.6f}")

print("\n2. Three diagonal bands, by least squares")
X, y = make_diagonal_bands()
model = LeastSquaresOneOfKClassifier().fit(X, y)
print(model.decision_boundary_)
print(f"accuracy {model.score(X, y):.3f}")

print("\n3. Breast cancer: a grid search over C")
X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
for classifier in CEELogisticClassifier(), LogisticRegression(max_iter=1000):
    pipeline = Pipeline([("scale", StandardScaler()), ("classify", classifier)])
    search = GridSearchCV(
        pipeline, {"classify__C": [0.01, 0.1, 1, 10, 100]}, scoring="neg_log_loss"
    )
    started = time.perf_counter()
    search.fit(X_train, y_train)
    print(
        f"{type(classifier).__name__:22} best C {search.best_params_['classify__C']}, "
        f"test log-loss {-search.score(X_test, y_test):.4f}, {time.perf_counter() - started:.2f} s"
    )
