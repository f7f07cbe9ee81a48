import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss

from bootlib import BootlibError, cli, metrics
from bootlib.predictions import evaluate
from bootlib.results import predictions, scoring, tables

RNG = np.random.default_rng(0)


LOGITS, LABELS = RNG.normal(size=(4, 50, 3)), RNG.integers(3, size=50)


PROBS = metrics.softmax(LOGITS)


def test_evaluate_from_the_command_line(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", logits=LOGITS, labels=LABELS)
    np.savez(tmp_path / "b.npz", probs=PROBS[:2].astype(np.float16), labels=LABELS[:, None])
    words = ["evaluate", str(tmp_path / "a.npz"), "--against", str(tmp_path / "b.npz")]
    assert cli.main([*words, "--json"]) == 0
    rows = {
        (r["ensemble"], r["size"]): r
        for r in json.loads(capsys.readouterr().out)
        if r["metric"] == "nll"
    }
    assert rows["predictions", 4]["value"] == pytest.approx(log_loss(LABELS, PROBS.mean(0)))
    assert rows["against", 2]["value"] == pytest.approx(
        log_loss(LABELS, PROBS[:2].mean(0)), abs=1e-3
    )
    assert rows["difference", 2]["value"] == pytest.approx(
        rows["predictions", 2]["value"] - rows["against", 2]["value"]
    )
    assert ("difference", 3) not in rows
    assert cli.main(words) == 0
    assert f"{rows['predictions', 4]['value']:.2f}" in capsys.readouterr().out


def test_the_key_alone_says_what_the_values_are():
    table = evaluate({"logits": PROBS, "labels": LABELS}).set_index(["size", "metric"])
    assert table.value[4, "nll"] == pytest.approx(log_loss(LABELS, metrics.softmax(PROBS).mean(0)))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"probs": LOGITS, "labels": LABELS}, "If they are logits"),
        ({"logits": LOGITS, "probs": PROBS, "labels": LABELS}, "either logits or probs"),
        ({"logits": LOGITS * np.nan, "labels": LABELS}, "logits holds NaN"),
        ({"logits": LOGITS.swapaxes(0, 1), "labels": LABELS}, r"must be \[members, 50, classes\]"),
        ({"logits": LOGITS, "labels": LABELS + 1}, "from 0 to 2"),
        ({"logits": LOGITS, "labels": LABELS[::-1]}, "same examples in one order"),
    ],
)
def test_bad_predictions(given, cause):
    with pytest.raises(BootlibError, match=cause):
        evaluate(given, against={"logits": LOGITS, "labels": LABELS})


def test_tensors_are_taken_as_models_return_them():
    logits = torch.tensor(LOGITS, requires_grad=True)
    expected = evaluate({"logits": LOGITS, "labels": LABELS})
    for given in (logits, list(logits * 1)):
        table = evaluate({"logits": given, "labels": torch.tensor(LABELS)})
        pd.testing.assert_frame_equal(table, expected)
    nll = metrics.nll(logits[0].softmax(1), torch.tensor(LABELS))
    assert nll == pytest.approx(log_loss(LABELS, PROBS[0]))
    assert metrics.softmax(logits.bfloat16()) == pytest.approx(PROBS, abs=0.01)


def test_logits_that_look_like_probabilities_get_a_warning(capsys):
    evaluate({"logits": LOGITS, "labels": LABELS})
    assert not capsys.readouterr().err
    evaluate({"logits": PROBS, "labels": LABELS})
    assert "look like probabilities" in capsys.readouterr().err


@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_chunks_give_what_the_whole_gives(task, monkeypatch):
    monkeypatch.setattr(predictions, "CHUNK_VALUES", 200)
    given, whole = {"logits": LOGITS, "labels": LABELS}, (PROBS, LABELS)
    if task == "numbers":
        given = {"means": LOGITS[..., 0], "variances": PROBS[..., 1], "targets": LABELS}
        whole = np.stack([LOGITS[..., 0], PROBS[..., 1]], 2), LABELS.astype(float)
    expected = pd.DataFrame(tables.summaries(scoring.curve(0, *whole)))
    pd.testing.assert_frame_equal(evaluate(given).drop(columns="ensemble"), expected)


def test_large_predictions_are_never_copied(monkeypatch):
    monkeypatch.setattr(predictions, "CHUNK_VALUES", 100_000)
    logits = RNG.standard_normal((2, 20_000, 100), np.float32)
    tracemalloc.start()
    evaluate({"logits": logits, "labels": np.arange(20_000) % 100})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < logits.nbytes / 4
