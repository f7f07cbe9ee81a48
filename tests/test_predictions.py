import json

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bootlib import (
    BootlibError,
    cli,
    metrics,
)
from bootlib.predictions import evaluate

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
