import pytest

from bootlib import BootlibError, recipes


def test_the_paper_schedule():
    recipe = recipes.recipe("paper", "cifar10")
    rates = {
        0: 0.004,
        49: 0.2,
        99: 0.4,
        5999: 0.4,
        6000: 0.08,
        11999: 0.08,
        12000: 0.016,
        16000: 0.0032,
    }
    assert {step: recipe.rate(step, 20_000) for step in rates} == pytest.approx(rates)
    assert (recipe.epochs, recipe.batch_size, recipe.weight_decay, recipe.shift, recipe.flip) == (
        200,
        512,
        4e-4,
        2,
        True,
    )


@pytest.mark.parametrize("name", ["optimizer", "schedule", "precision"])
def test_a_misspelt_setting_is_refused(name):
    with pytest.raises(BootlibError, match=f"Unknown {name}"):
        recipes.Recipe("lenet", 1, 0.1, 32, **{name: "adma"})
