"""A user's program, written against e8e51b8: program.py OUT.json

It uses everything on that release's API page, and each command and flag. Run under that release in
an empty folder, it wrote `store`, `tables` and `expected.json`. Never edit any of them.
"""

import contextlib
import io
import json
import os
import sys
from pathlib import Path

import numpy as np

from bootlib import Arm, BootlibError, Results, Study, claims, figures, metrics, report, sampling
from bootlib.cli import main
from bootlib.predictions import evaluate

os.environ["BOOTLIB_STORE"] = "store"
found = {}


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(word) for word in words]) == 0, words
    return out.getvalue()


def numbers(table, *columns):
    return table[list(columns)].to_numpy(float).ravel().tolist()


rng = np.random.RandomState(0)
labels = np.arange(150) % 3
images = (rng.randint(200, size=(150, 8, 8)) + 12 * labels[:, None, None]).astype(np.uint8)
arrays = {"x_train": images, "y_train": labels}
np.savez("toy.npz", **arrays)
settings = {
    "device": "cpu",
    "workers": 2,
    "threads": 1,
    "store": "store",
    "model": "cnn-4-4-4",
    "epochs": 6,
    "lr": 0.1,
    "batch_size": 16,
    "train_size": 48,
    "size": 8,
    "validation": 6,
}
flags = ["--dataset", "toy.npz", "--scale", "smoke", "--members", 3, "--seed", 1, "--flip"]
for name, value in settings.items():
    flags += ["--" + name.replace("_", "-"), value]

# Studies
study = Study(arrays, "smoke", 3, 1, flip=True, **settings)
study.train()
results = study.run()
arm = Arm(scheme="bootstrap", fraction=0.7, budget="steps", shared_init=False)
probs, records = study.predictions(arm, split="test")
found["arms"] = [str(each) for each in study.arms()]
found["labels"] = study.data.test.y.tolist()
found["probs"] = probs[:, :5].ravel().tolist()
found["validation"] = study.predictions(arm, "validation")[0].ravel().tolist()
found["records"] = [[record[name] for name in ("key", "draws", "steps")] for record in records]
found["keys"] = results["members"].key.tolist()
found["pair"] = numbers(study.results(arm)["differences"], "value", "low", "high")
for name in ("ensembles", "reliability", "floors"):
    found[name] = results[name].select_dtypes("number").sum().to_dict()
found["manifest"] = [results.manifest[name] for name in ("fingerprint", "members", "train_images")]
try:
    Arm("bootstrap", 70)
except BootlibError as error:
    found["error"] = isinstance(error, ValueError)

# Tables on disk
if not Path("tables").exists():
    sample = ["--dataset", "fashion_sample", "--scale", "smoke", "--members", 2, "--store", "large"]
    command("study", *sample)
    command("export", *sample, "--out", "tables")
stored = Results.load("tables/smoke/fashion_sample")
found["stored"] = {name: len(table) for name, table in stored.tables.items()}
found["verdicts"] = claims.verdicts(stored).verdict.tolist()
found["verdict effects"] = numbers(claims.verdicts(stored), "value", "low", "high")
stored.save("copy")
found["copied"] = float(Results.load("copy")["differences"].value.sum())
found["report"] = report.write(stored, "report").name
drawn = [
    figures.headline([stored], command="redraw"),
    figures.members(stored, command="redraw"),
    figures.curves(
        [stored], metrics=["nll"], budget="steps", scheme="bootstrap", differences=True, command=""
    ),
    figures.calibration(stored, budget="steps", command="redraw"),
]
found["panels"] = [len(figure.axes) for figure in drawn]

# Sampling and metrics
for scheme in ("full", "bootstrap", "subsample", "bayesian"):
    sample = sampling.draw(n=12, scheme=scheme, fraction=0.8, seed=3)
    assert isinstance(sample, sampling.Sample)
    found[scheme] = [*sample.indices.tolist(), *sample.weights, *sample.counts(12).tolist()]
logits = rng.randn(3, 40, 4)
p, y = metrics.softmax(logits=logits[0]), rng.randint(4, size=40)
for name in ("accuracy", "nll", "brier", "ece", "class_conditional_ece", "sce", "ace", "tace"):
    found[name] = getattr(metrics, name)(probs=p, labels=y)
found["calibration"] = metrics.calibration_error(
    p, y, bins=5, binning="adaptive", max_prob=False, class_conditional=True, threshold=0.1, norm="l2"
)
found["curve"] = metrics.reliability_curve(p, y, bins=5)["count"].tolist()
np.savez("a.npz", logits=logits, labels=y)
np.savez("b.npz", probs=metrics.softmax(2 * logits), labels=y)
table = evaluate(predictions={"logits": logits, "labels": y}, against="b.npz")
found["evaluate"] = numbers(table, "size", "value", "low", "high")

# Commands
chosen = ["--scheme", "bootstrap", "--fraction", "70%", "--budget", "steps", "--json"]
found["train"] = json.loads(command("train", *flags, *chosen))
own = ["--dataset", "toy.npz", "--scale", "smoke", "--members", 1, "--model", "net.py:make"]
command("train", *own, "--no-flip", "--lr", 0.01)
found["own model"] = json.loads(command("train", *own, "--no-flip", "--lr", 0.01, "--json"))
found["rows"] = len(json.loads(command("evaluate", "a.npz", "--against", "b.npz", "--json")))
for chapter in ("mechanism", "diversity", "shift", "temperature", "out_of_bag"):
    command("study", *flags, "--chapter", chapter)
    command("export", *flags, "--chapter", chapter, "--out", "exported")
    table = Results.load("exported/smoke/toy.npz")[chapter]
    found[chapter] = table.select_dtypes("number").sum().to_dict()
cluster = ["--slurm", "--partition", "p", "--time", 9, "--gpus", 0, "--account", "a", "--mem", "1G"]
found["dry run"] = "To train: 0 members" in command("study", *flags, "--dry-run", *cluster)
found["regimes"] = command("status", *flags, "--chapter", "regimes").count("3 missing")
command("report", *flags, "--out", "own_report")
os.environ["BOOTLIB_RESULTS"] = "tables"
checked = ["--dataset", "fashion_sample", "--scale", "smoke", "--device", "cpu", "--workers", 1]
try:
    main(["verify", *map(str, checked), "--count", "0"])
except SystemExit:
    raise AssertionError("verify lost a flag") from None

Path(sys.argv[1]).write_text(json.dumps(found, indent=0) + "\n")
