"""A row keeps its label through whatever Dask does to a frame, or the fit is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skl_linear import CEELogisticClassifier, LeastSquaresOneOfKClassifier

from .problems import overlapping

dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

COLUMNS = ["a", "b", "c"]
X, Y = overlapping(6000, 3)
TABLE = pd.DataFrame(X, columns=COLUMNS).assign(
    y=np.array(["no", "yes"])[Y],
    w=1.0 + Y + np.arange(6000) % 3,
    id=np.arange(6000),
    group=np.arange(6000) % 7,
)


@pytest.fixture(scope="module", params=["threads", "cluster"])
def scheduler(request):
    if request.param == "threads":
        yield "threads"
        return
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
        "protocol": "tcp",
    }
    with distributed.Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


def lazy(table=TABLE):
    return dd.from_pandas(table, npartitions=3)


def merged():
    labels = TABLE[["id", "y", "w"]].sample(frac=1, random_state=0).reset_index(drop=True)
    return lazy(TABLE[["id", *COLUMNS]]).merge(lazy(labels), on="id")


def from_parquet(folder):
    lazy().repartition(npartitions=6).to_parquet(folder)
    return dd.read_parquet(folder)


OPERATIONS = {
    "merge": lambda _: merged(),
    "merge, persisted": lambda _: merged().persist(),
    "shuffle": lambda _: lazy().shuffle("group", ignore_index=True),
    "sort": lambda _: lazy().sort_values("group"),
    "set_index": lambda _: lazy().set_index("group"),
    "filter": lambda _: (frame := lazy(pd.concat([TABLE, TABLE.assign(id=-1)])))[frame.id >= 0],
    "parquet": from_parquet,
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_fit_and_its_score_are_those_in_memory(scheduler, operation, tmp_path):
    frame = OPERATIONS[operation](tmp_path)
    given, table = (frame[COLUMNS], frame.y, frame.w), (TABLE[COLUMNS], TABLE.y, TABLE.w)
    for estimator in CEELogisticClassifier, LeastSquaresOneOfKClassifier:
        model, expected = estimator().fit(*given), estimator().fit(*table)
        assert_allclose(model.predict_proba(table[0]), expected.predict_proba(table[0]), atol=1e-6)
    assert model.score(*given) == pytest.approx(expected.score(*table))


APART = {
    "X persisted": lambda d: (d[COLUMNS].persist(), d.y),
    "y persisted": lambda d: (d[COLUMNS], d.y.persist()),
    "each persisted": lambda d: (d[COLUMNS].persist(), d.y.persist()),
    "both persisted": lambda d: dask.persist(d[COLUMNS], d.y),
    "y computed": lambda d: (d[COLUMNS], d.y.compute()),
    "X persisted, y computed": lambda d: (d[COLUMNS].persist(), d.y.compute()),
    "arrays": lambda d: (d[COLUMNS].to_dask_array(), d.w.to_dask_array()),
    "X sorted": lambda d: (d[COLUMNS].sort_values("a"), d.y),
}


@pytest.mark.parametrize("how", APART)
def test_rows_that_cannot_be_paired_are_refused_and_the_advice_works(scheduler, how):
    frame, expected = merged(), LeastSquaresOneOfKClassifier().fit(TABLE[COLUMNS], TABLE.y)
    given = APART[how](frame)
    with pytest.raises(ValueError, match=r"cannot be paired.*d = d.persist\(\)"):
        LeastSquaresOneOfKClassifier().fit(*given)
    frame = frame.persist()
    assert_allclose(
        LeastSquaresOneOfKClassifier().fit(frame[COLUMNS], frame.y).coef_, expected.coef_
    )


@pytest.mark.parametrize(
    "how", ["X persisted", "each persisted", "y computed", "X persisted, y computed"]
)
def test_frames_with_a_true_index_may_be_taken_apart(how):
    model = LeastSquaresOneOfKClassifier().fit(*APART[how](lazy()))
    assert_allclose(model.coef_, LeastSquaresOneOfKClassifier().fit(X, Y).coef_)


def test_a_series_in_another_order_than_dask_sorted_the_frame_is_refused():
    table = TABLE.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="different orders"):
        CEELogisticClassifier().fit(lazy(table)[COLUMNS], table.y)


@pytest.mark.parametrize("form", [pd.Series, pd.Series.tolist, pd.Categorical, pd.Series.to_numpy])
def test_string_labels_may_be_in_memory(form):
    model = CEELogisticClassifier().fit(lazy()[COLUMNS].to_dask_array(), form(TABLE.y))
    assert_allclose(model.coef_, CEELogisticClassifier().fit(X, Y).coef_, atol=1e-6)
