import numpy as np

from bootlib.book import chapters
from bootlib.book.chapters import shift


def test_a_corruption_of_no_strength_gives_the_stored_predictions(trained, monkeypatch):
    monkeypatch.setattr(shift, "CORRUPTIONS", {"noise": shift.Corruption(shift.noise, 0)})
    table = chapters.results(trained, " Shift")["shift"]
    values = table.pivot(
        index=["scheme", "metric", "against"], columns=["corruption", "severity"], values="value"
    )
    np.testing.assert_allclose(values.sub(values["none", 0], axis=0), 0, atol=1e-6)
