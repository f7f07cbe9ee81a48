import numpy as np
import pytest
from helpers import (
    CLEAN,
    toy_arrays,
    train_here,
)

from bootlib import (
    Arm,
    BootlibError,
    Study,
)


@pytest.mark.parametrize(("shape", "classes"), [((8, 8), 2), ((9, 21, 3), 300), ((128, 100), 3)])
@pytest.mark.parametrize("scale", ["laptop", "gpu"])
def test_any_shape_trains(shape, classes, scale):
    # 2 * classes + 1 images in batches of 2 would leave a last batch of one.
    study = Study(
        toy_arrays(2 * classes + 1, shape, classes),
        scale,
        1,
        epochs=1 if classes < 9 else 0.01,
        batch_size=2,
    )
    train_here(study, Arm())
    assert study.predictions(Arm())[0].shape == (1, classes, classes)
    assert not study.recipe.flip


def test_python_arguments_of_the_wrong_form_are_named():
    with pytest.raises(BootlibError, match="dataset is a tuple"):
        Study((CLEAN["x_train"], CLEAN["y_train"]), "smoke")
    with pytest.raises(BootlibError, match="items of x_train differ in shape"):
        Study({"x_train": [np.zeros((8, 8)), np.zeros((9, 9))], "y_train": [0, 1]}, "smoke")
    for wrong in ("bootstrap", [Arm()]):
        with pytest.raises(BootlibError, match="Give each arm"):
            Study(CLEAN, "smoke").run(wrong)
