"""How many test targets `EnsembleRegressor.predict_interval` holds, on real tables.

Each figure pools the test rows of the standard splits. For trees, MAPIE's
jackknife+-after-bootstrap stands beside ours, with bags of its own.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from mapie.regression import JackknifeAfterBootstrapRegressor
from sklearn.tree import DecisionTreeRegressor

from bootlib.own.estimators import EnsembleRegressor
from bootlib.own.tables import sources

LEVEL = 0.9
SPLITS = {"concrete": 20, "energy": 20, "wine": 10, "power": 3}  # over 1,500 test rows each
DEFAULT_SPLITS = {"concrete": 6, "energy": 6, "wine": 6, "power": 1}
MEMBERS = (10, 30)


def ours(model, members, data, seed, scheme="bootstrap"):
    ensemble = EnsembleRegressor(model, scheme, members=members, random_state=seed)
    return ensemble.fit(data.train.x, data.train.y).predict_interval(data.test.x, LEVEL)


def mapie(members, data, seed):
    tree = DecisionTreeRegressor(random_state=seed)
    theirs = JackknifeAfterBootstrapRegressor(tree, LEVEL, resampling=members, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that some rows are in every bag
        theirs.fit_conformalize(data.train.x, data.train.y)
        return theirs.predict_interval(data.test.x)[1][..., 0]


def bagged(members, data, seed):
    return {
        "mlp-64-64": ours("mlp-64-64", members, data, seed),
        "tree": ours("tree", members, data, seed),
        "tree, MAPIE": mapie(members, data, seed),
    }


def default(members, data, seed):
    return {"mlp": ours("mlp", members, data, seed, "full")}


def measured(table, is_default):
    splits = DEFAULT_SPLITS if is_default else SPLITS
    for split, members in itertools.product(range(splits[table]), [10] if is_default else MEMBERS):
        data = sources.standard_split(table, split)
        for model, bounds in (default if is_default else bagged)(members, data, split).items():
            lower, upper = bounds.T
            is_held = (lower <= data.test.y) & (data.test.y <= upper)
            yield {
                "table": table,
                "members": members,
                "model": model,
                "coverage": 100 * np.mean(is_held),
                "width": np.mean(upper - lower),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--default", action="store_true", help="mlp, without bagging")
    given = parser.parse_args()
    found = pd.DataFrame(row for table in given.tables for row in measured(table, given.default))
    summary = found.groupby(["table", "members", "model"]).agg(
        coverage=("coverage", "mean"), standard_error=("coverage", "sem"), width=("width", "mean")
    )
    print(summary.round(2).to_string())
