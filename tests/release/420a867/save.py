"""Run under 420a867, this wrote `saved` and `saved.json`. Never edit them, or run it again.

It ran through `runpy.run_path("save.py", run_name="__main__")`, which keeps its own path out of the
pickles, with Python 3.11, numpy 2.4.6, pandas 3.1.2, scikit-learn 1.9.1 and torch 2.14.1.
"""

import json
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import ward
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

from bootlib import EnsembleClassifier, EnsembleRegressor
from bootlib.sampling import Sample


class Net(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.hidden = nn.Linear(in_features, 4)
        self.last = nn.Linear(4, out_features)

    def forward(self, x):
        return self.last(self.hidden(x).tanh())


def blocks(n, fraction, rng, length=10):
    starts = rng.integers(n - length + 1, size=round(fraction * n / length))
    rows = (starts[:, None] + np.arange(length)).ravel()
    return Sample(indices=rows, weights=np.ones(len(rows)))


def pipeline(numbers, last):
    filled = make_pipeline(SimpleImputer(), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(
        make_column_transformer((one_hot, ["ward", "code"]), (filled, numbers)), last
    )


table = ward.table()
level, ill = table.level, table.ill
grade = np.digitize(level, [8, 15]) * 10
rare = np.arange(len(table)) == 5  # some bags hold one class
classifier = partial(EnsembleClassifier, members=3)
regressor = partial(EnsembleRegressor, scheme="bootstrap", members=3)
booster = HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=5, max_depth=2)

CASES = {
    "default_regressor": (EnsembleRegressor(members=2), "mixed", level),
    "default_classifier": (EnsembleClassifier(members=2), "array", ill),
    "mlp_regressor": (regressor("mlp-8"), "mixed", level),
    "mlp_classifier": (classifier("mlp-8", "bayesian"), "mixed", grade),
    "mlp_numbers": (regressor("mlp-8", scheme="subsample", fraction=0.8), "numbers", level),
    "mlp_array_with_gaps": (regressor("mlp-8"), "array with gaps", level),
    "mlp_many_towns": (regressor("mlp-4"), "many towns", level),
    "tree_regressor": (regressor("tree"), "mixed", level),
    "tree_rare_class": (classifier("tree", "subsample", 0.3), "array", rare),
    "extra_tree_classifier": (classifier("extra-tree", "bootstrap"), "mixed", grade),
    "ridge_classifier": (classifier("ridge", fraction=0.9), "mixed", ill),
    "ridge_array_with_text": (regressor("ridge"), "array with text", level),
    "ridge_numbered_columns": (regressor("ridge"), "numbered columns", level),
    "ridge_as_text": (regressor("ridge"), "as text", level),
    "ridge_nullable": (regressor("ridge"), "nullable", level),
    "ridge_durations": (regressor("ridge"), "durations", level),
    "ridge_word_na": (regressor("ridge"), "the word NA", level),
    "own_pipeline": (classifier(pipeline(["dose", "age"], LogisticRegression())), "mixed", ill),
    "own_dates_as_days": (regressor(pipeline(["dose", "day"], Ridge())), "mixed", level),
    "own_matrix": (regressor(Ridge()), "mixed", level),
    "own_booster": (regressor(booster), "nullable", level),
    "own_numbers": (regressor(Ridge(), scheme="bayesian"), "numbers", level),
    "own_array": (regressor(Ridge()), "array", level),
    "own_votes": (classifier(LinearSVC(), "bootstrap"), "numbers", ill),
    "torch_file": (classifier("models.py:network", "bootstrap"), "mixed", ill),
    "script_torch": (regressor(Net), "mixed", level),
    "script_scheme": (regressor("ridge", scheme=partial(blocks, length=5)), "numbers", level),
}

Path("saved").mkdir()
old, new, found = ward.inputs(table), ward.new_inputs(), {}
for name, (ensemble, form, y) in CASES.items():
    joblib.dump(ensemble.fit(old[form], y), f"saved/{name}.joblib")
    found[name] = {"input": form, "answers": ward.answers(ensemble, new[form])}
joblib.dump(regressor("ridge", random_state=3), "saved/unfitted.joblib")
Path("saved.json").write_text(json.dumps(found, indent=0) + "\n")
