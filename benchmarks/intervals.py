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
MEMBERS = (10, 30)


def ours(model, members, data, seed):
    ensemble = EnsembleRegressor(model, "bootstrap", members=members, random_state=seed)
    return ensemble.fit(data.train.x, data.train.y).predict_interval(data.test.x, LEVEL)


def mapie(members, data, seed):
    tree = DecisionTreeRegressor(random_state=seed)
    theirs = JackknifeAfterBootstrapRegressor(tree, LEVEL, resampling=members, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that some rows are in every bag
        theirs.fit_conformalize(data.train.x, data.train.y)
        return theirs.predict_interval(data.test.x)[1][..., 0]


def measured(table):
    for split, members in itertools.product(range(SPLITS[table]), MEMBERS):
        data = sources.standard_split(table, split)
        intervals = {
            "mlp-64-64": ours("mlp-64-64", members, data, split),
            "tree": ours("tree", members, data, split),
            "tree, MAPIE": mapie(members, data, split),
        }
        for model, bounds in intervals.items():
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
    found = pd.DataFrame(row for table in parser.parse_args().tables for row in measured(table))
    summary = found.groupby(["table", "members", "model"]).agg(
        coverage=("coverage", "mean"), standard_error=("coverage", "sem"), width=("width", "mean")
    )
    print(summary.round(2).to_string())
