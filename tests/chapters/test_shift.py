import numpy as np

from bootlib import chapters
from bootlib.chapters import shift
from bootlib.data import corruptions


def test_a_corruption_of_no_strength_gives_the_stored_predictions(trained, monkeypatch):
    monkeypatch.setitem(
        corruptions.CORRUPTIONS, "noise", corruptions.Corruption(corruptions.noise, 0)
    )
    monkeypatch.setattr(shift, "CORRUPTIONS", ["noise"])
    table = chapters.results(trained, " Shift")["shift"]
    values = table.pivot(
        index=["scheme", "metric", "against"], columns=["corruption", "severity"], values="value"
    )
    np.testing.assert_allclose(values.sub(values["none", 0], axis=0), 0, atol=1e-6)
