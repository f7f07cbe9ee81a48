"""A user's program, written against 420a867: program.py OUT.json

It uses what that release added to the manual. Run under that release beside `ward.py` alone, it
wrote `store`, `tables`, `folded`, `report` and `expected.json`. Never edit any of them.
"""

import contextlib
import io
import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import timm
import ward
from safetensors.numpy import save_file
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from bootlib import Arm, EnsembleClassifier, EnsembleRegressor, Results, Study, report
from bootlib.cli import main
from bootlib.sampling import Sample

os.environ["BOOTLIB_STORE"] = "store"
found = {}
BAGGED = Arm("bootstrap")


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(word) for word in words]) == 0, words
    return out.getvalue()


def differences(results, *metrics, against="deep"):
    rows = results["differences"].query("against == @against and metric in @metrics")
    rows = rows.sort_values(["scheme", "fraction", "budget", "metric", "size"])
    assert len(rows)
    return rows[["value", "low", "high"]].to_numpy(float).ravel().tolist()


def answer(folder):
    rows = pd.read_csv(Path(folder) / "tables/answer.csv")
    return rows[["plain_score", "score", "change", "low", "high"]].to_numpy().ravel().tolist()


def joined(folder, flags):
    """A copy of the folder with one more arm, whose members are all that the export can see."""
    new_arm = ["--scheme", "subsample", "--budget", "steps"]
    if not Path(folder).exists():
        command("study", *flags, "--scheme", "bootstrap", "--out", folder, "--store", "lost")
        command("train", *flags, *new_arm)
    copy = shutil.copytree(folder, f"joined_{folder}")
    command("export", *flags, *new_arm, "--out", copy)
    (manifest,) = Path(copy).glob("*/*/manifest.json")
    return Results.load(manifest.parent)


def blocks(n, fraction, rng, length=10):
    starts = rng.integers(n - length + 1, size=round(fraction * n / length))
    rows = (starts[:, None] + np.arange(length)).ravel()
    return Sample(indices=rows, weights=np.ones(len(rows)))


def weighted(n, fraction, rng):
    return Sample(indices=np.arange(n), weights=rng.uniform(fraction, 1, n))


table = ward.table()
undated = table.drop(columns="day")
undated.to_csv("ward.csv", index=False)
undated.to_excel("ward.xlsx", index=False, sheet_name="Ward", startrow=2)
table.to_csv("dated.csv.gz", index=False, sep="|", date_format="%d/%m/%Y")
common = {"members": 3, "device": "cpu", "workers": 1}
flags = ["--members", 3, "--device", "cpu", "--workers", 1]

# Folds, with a network that predicts a variance
network = {"model": "mlp-8", "variance": True, "precision": "fp32"}
study = Study(undated, target="level", drop=["ill"], folds=2, **network, **common)
results = study.run(BAGGED)
found["folds keys"] = results["members"].key.tolist()
found["folds"] = differences(results, "rmse", "nll", "crps")
report.write(results, "by_crps", metric="crps")
found["folds answer"] = answer("by_crps")

# Schemes of the user's, tested on the latest rows
reading = {"separator": "|", "date_format": "%d/%m/%Y", "time": "day", "drop": ["ill"]}
study = Study("dated.csv.gz", target="level", model="ridge", **reading, **common)
arms = [Arm(blocks, 0.8, "steps"), Arm(partial(blocks, length=4), 0.8), Arm(weighted, 0.5)]
results = study.run(*arms)
found["schemes keys"] = results["members"].key.tolist()
found["schemes labels"] = sorted(set(results["members"].scheme))
found["schemes"] = differences(results, "rmse")
found["latest rows"] = study.data.test.positions.tolist()
found["schemes predictions"] = study.ensemble(arms[0]).predict("dated.csv.gz")[:5].tolist()

# A workbook, and a report that another metric decides
workbook = [
    "--dataset",
    "ward.xlsx",
    "--target",
    "ill",
    "--drop",
    "level",
    "--model",
    "tree",
    *flags,
]
arms = ["--scheme", "bootstrap", "subsample", "--fraction", 0.8]
command("report", *workbook, *arms, "--metric", "auc", "--out", "report")
found["auc answer"] = answer("report")
for out, read in (("predicted.xlsx", pd.read_excel), ("predicted.parquet", pd.read_parquet)):
    command("predict", *workbook, "--fraction", 0.8, "ward.xlsx", "--out", out)
    found[f"{out} columns"] = list(read(out))
    found[out] = read(out)["p(yes)"].head(8).tolist()

# An arm at a time: the earlier arms' members are lost, and only their summaries are left
classes = [
    "--dataset",
    "ward.csv",
    "--target",
    "ill",
    "--drop",
    "level",
    "--model",
    "ridge",
    *flags,
]
results = joined("tables", classes)
found["joined keys"] = sorted(results["members"].key)
found["joined"] = differences(results, "accuracy", "nll", "brier", "auc")
found["joined to the bootstrap"] = differences(results, "accuracy", "nll", against="bootstrap")
report.write(results, "from_tables", metric="brier")
found["joined answer"] = answer("from_tables")

numbers = ["--dataset", "ward.csv", "--target", "level", "--drop", "ill", "--model", "tree", *flags]
results = joined("folded", [*numbers, "--folds", 2])
found["joined folds keys"] = sorted(results["members"].key)
found["joined folds"] = differences(results, "rmse")

# A backbone, whose weights are the same on every processor
rng = np.random.RandomState(0)
weights = {}
for name, tensor in timm.create_model("test_resnet", num_classes=0).state_dict().items():
    drawn = rng.randint(-8, 9, tuple(tensor.shape)) / 128
    is_scale = tensor.ndim == 1 and name.endswith(("weight", "running_var"))
    weights[name] = np.asarray(drawn + is_scale, tensor.numpy().dtype)
Path("backbone").mkdir()
save_file(weights, "backbone/model.safetensors")
preparation = {"input_size": [3, 32, 32], "first_conv": "conv1.0", "classifier": "fc"}
config = {"architecture": "test_resnet", "num_classes": 0, "pretrained_cfg": preparation}
Path("backbone/config.json").write_text(json.dumps(config))
labels = np.arange(40) % 2
images = (rng.randint(200, size=(40, 8, 8, 3)) + 20 * labels[:, None, None, None]).astype(np.uint8)
photos = {"x_train": images, "y_train": labels}
results = Study(photos, backbone="local-dir:backbone", model="ridge", **common).run(BAGGED)
found["backbone keys"] = results["members"].key.tolist()
found["backbone"] = differences(results, "brier")

# Estimators
x, new = ward.inputs(table), ward.new_inputs()
ensemble = EnsembleRegressor("ridge", "bootstrap", 0.7, 5, 1).fit(x["mixed"], table.level)
joblib.dump(ensemble, "ensemble.joblib")
ensemble = joblib.load("ensemble.joblib")
found["regressor"] = ensemble.predict(new["mixed"]).tolist()
found["intervals"] = ensemble.predict_interval(new["mixed"], level=0.9).ravel().tolist()
ensemble = EnsembleRegressor("tree", blocks, members=3).fit(x["numbers"], table.level)
found["regressor of blocks"] = ensemble.predict(new["numbers"]).tolist()
ensemble = EnsembleClassifier("mlp-64-64", members=2).fit(x["mixed"], table.ill)
found["network probabilities"] = ensemble.predict_proba(new["mixed"]).ravel().tolist()
ensemble = EnsembleClassifier(members=2).fit(x["array"], table.ill)
found["default labels"] = ensemble.predict([[0.5, 4], [9.5, 4]]).tolist()
trees = EnsembleClassifier(DecisionTreeClassifier(), "subsample", members=3)
search = GridSearchCV(trees, {"fraction": [0.5, 0.8], "model__max_depth": [2]}, cv=2)
found["search labels"] = search.fit(x["array"], table.ill).predict([[0.5, 4], [9.5, 4]]).tolist()

Path(sys.argv[1]).write_text(json.dumps(found, indent=0) + "\n")
