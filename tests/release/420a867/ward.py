"""The user's rows."""

import numpy as np
import pandas as pd


def table(rows=80, seed=0):
    rng = np.random.RandomState(seed)
    ward = pd.DataFrame(
        {
            "dose": rng.uniform(0, 10, rows).round(2),
            "visits": rng.randint(1, 9, rows),
            "ward": rng.choice(["Köln", "north", "south", None], rows),
            "code": pd.Categorical(rng.choice([11, 12, 13], rows)),
            "age": np.where(rng.rand(rows) < 0.15, np.nan, rng.uniform(20, 80, rows).round(1)),
            "smokes": rng.rand(rows) < 0.4,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(rows) * 3, "D"),
        }
    )
    level = 2 * ward.dose + 5 * (ward.ward == "north") + 3 * (ward.code == 12) + rng.randn(rows)
    ward["level"] = level.round(3)
    ward["ill"] = np.where(level + 3 * rng.randn(rows) > 12, "yes", "no")
    return ward


def inputs(ward):
    """The features, in each form that an estimator was fitted to."""
    mixed = ward.drop(columns=["level", "ill"])
    numbers = mixed[["dose", "visits"]]
    return {
        "mixed": mixed,
        "numbers": numbers,
        "array": numbers.to_numpy(),
        "array with gaps": mixed[["dose", "age"]].to_numpy(),
        "array with text": mixed[["dose", "ward"]].to_numpy(object),
        "numbered columns": numbers.set_axis([7, 3], axis=1),
        "as text": mixed[["dose", "smokes", "day"]].astype(str),
        "nullable": mixed[["visits", "age", "ward", "smokes"]].convert_dtypes(),
        "many towns": numbers.assign(town=[f"town {row % 60}" for row in range(len(ward))]),
        "durations": numbers.assign(visits=pd.to_timedelta(mixed.visits, "h")),
        "the word NA": numbers.assign(region=mixed.ward.replace("north", "NA")),
    }


def new_inputs():
    """With a category and a gap that training did not have, and the columns in another order."""
    ward = table(12, seed=1)
    ward.loc[0, "ward"] = "east"
    ward.loc[1, "dose"] = np.nan
    forms = inputs(ward)
    forms["mixed"] = ward[ward.columns[::-1]]
    return forms


def answers(ensemble, x):
    found = {"predict": ensemble.predict(x).tolist()}
    if hasattr(ensemble, "predict_proba"):
        found["classes"] = ensemble.classes_.tolist()
        found["predict_proba"] = ensemble.predict_proba(x).ravel().tolist()
    elif ensemble.scheme not in (None, "bayesian"):
        found["predict_interval"] = ensemble.predict_interval(x, level=0.8).ravel().tolist()
    return found
