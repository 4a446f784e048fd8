"""What all four estimators owe scikit-learn and their users."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import whyso
from whyso.learning import CovariateShift, InvariantFeatures, SemiSupervised, TargetShift

EXTRAS = {
    CovariateShift: "X_new",
    TargetShift: "X_new",
    SemiSupervised: "X_unlabelled",
    InvariantFeatures: "environments",
}
every = pytest.mark.parametrize("kind", EXTRAS)


def world(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, X[:, 0] + 0.5 * rng.normal(size=rows)


def extra(kind, rows, more):
    return {EXTRAS[kind]: np.arange(rows) % 2 if kind is InvariantFeatures else more}


@every
@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier(random_state=0), Ridge()], ids=str)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learns_checks(kind, learner):
    results = check_estimator(kind(learner), on_fail=None)
    assert not [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"]


@every
def test_it_is_the_plain_learner_without_more_rows_or_without_a_shift(kind):
    (X, y), (more, _) = world(), world(seed=1)
    plain = Ridge().fit(X, y).predict(more)
    assert np.array_equal(kind(Ridge()).fit(X, y).predict(more), plain)
    assert np.array_equal(kind(Ridge()).fit(X, y, **extra(kind, len(y), more)).predict(more), plain)
    model = kind(Ridge()).fit(sparse.csr_array(X), y, **extra(kind, len(y), sparse.csr_array(more)))
    assert np.allclose(model.predict(more), plain, atol=1e-3)


@every
def test_frames_with_text_and_gaps_keep_their_names(kind):
    def frame(values):
        soil = np.where(values[:, 1] > 0, "clay", "sand")
        return pd.DataFrame(
            {"rain": values[:, 0], "soil": soil, "sun": pd.Series(values[:, 2]).where(lambda s: s < 1)}
        )

    (X, y), (more, _) = world(), world(seed=1)
    labels = pd.Series(np.where(y > 0, "good", "poor"))
    model = kind().fit(frame(X), labels, **extra(kind, len(y), frame(more + 0.5).iloc[:, ::-1]))
    assert list(model.feature_names_in_) == ["rain", "soil", "sun"]
    assert is_classifier(model)
    assert model.score(frame(X), labels) > 0.75
    assert is_regressor(kind().fit(frame(X), y))


@every
def test_a_grid_search_reaches_into_a_wrapped_pipeline(kind):
    (X, y), (more, _) = world(), world(80, seed=1)
    model = kind(make_pipeline(StandardScaler(), LogisticRegression()))
    grid = {"estimator__logisticregression__C": [1e-9, 1]}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(X, y > 0, **extra(kind, len(y), more)).best_params_ == dict.fromkeys(grid, 1)


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        (CovariateShift(), np.ones((30, 2)), "X_new has 2 columns"),
        (CovariateShift(), np.full((30, 3), np.inf), "infinity"),
        (CovariateShift(power=2), None, "power must"),
        (TargetShift(), np.ones((0, 3)), "at least one row"),
        (TargetShift("ridge"), None, "classifier or a regressor"),
        (SemiSupervised(effects=["x7"]), None, "no feature"),
        (InvariantFeatures(), [0, 1], "a label for each"),
        (InvariantFeatures(), [None] * 150, "gap in row 1"),
    ],
)
def test_bad_input_is_named(model, more, message):
    with pytest.raises(whyso.WhysoError, match=message):
        model.fit(*world(), more)


def test_a_dict_of_columns_is_a_table_and_one_class_is_refused():
    X, y = world()
    columns = dict(zip("abc", X.T, strict=True))
    model = CovariateShift().fit(columns, y, X_new=columns)
    np.testing.assert_allclose(model.predict(columns), CovariateShift().fit(X, y).predict(X))
    with pytest.raises(whyso.DataError, match="one class"):
        TargetShift().fit(X, ["a"] * len(X))
