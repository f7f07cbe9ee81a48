import numpy as np
import pytest
from mapie.regression import JackknifeAfterBootstrapRegressor, SplitConformalRegressor
from mapie.subsample import Subsample
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

from bootlib.own import conformal

X, Y = make_friedman1(173, noise=1, random_state=0)
TRAIN, HELD, TEST = slice(103), slice(103, 160), slice(160, None)


def test_split_conformal_agrees_with_mapie():
    model = LinearRegression().fit(X[TRAIN], Y[TRAIN])
    theirs = SplitConformalRegressor(model, 0.9, prefit=True).conformalize(X[HELD], Y[HELD])
    ours = conformal.split(model.predict(X[TEST]), model.predict(X[HELD]) - Y[HELD], 0.9)
    assert np.transpose(ours) == pytest.approx(theirs.predict_interval(X[TEST])[1][..., 0])


def test_jackknife_after_bootstrap_agrees_with_mapie():
    bags = Subsample(n_resamplings=25, random_state=0)
    theirs = JackknifeAfterBootstrapRegressor(LinearRegression(), 0.9, resampling=bags)
    theirs.fit_conformalize(X[TRAIN], Y[TRAIN])

    drawn = [rows for rows, _ in bags.split(X[TRAIN])]
    predicted = np.array([LinearRegression().fit(X[rows], Y[rows]).predict(X) for rows in drawn])
    counts = np.array([np.bincount(rows, minlength=103) for rows in drawn])
    ours = conformal.jackknife_after_bootstrap(
        predicted[:, TEST], predicted[:, TRAIN], counts, Y[TRAIN], 0.9
    )
    assert np.transpose(ours) == pytest.approx(theirs.predict_interval(X[TEST])[1][..., 0])
