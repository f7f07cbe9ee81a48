import pytest

from bootlib import BootlibError
from bootlib.support import inputs


@pytest.mark.parametrize(
    ("typed", "meant"), [("70%", 0.7), ("0,7", 0.7), (" .7 ", 0.7), ("63,2 %", 0.632), (1, 1)]
)
def test_fractions_as_typed(typed, meant):
    assert inputs.fraction(typed) == meant


def test_70_suggests_its_fraction():
    with pytest.raises(BootlibError, match=r"Did you mean 0\.7\?"):
        inputs.fraction(70)


def test_other_parameters_as_typed():
    assert inputs.flag("train", "false") is False
    assert inputs.flag("train", "Yes") is True
    assert inputs.positive("lr", "0,001") == 0.001
    assert inputs.count("members", 3.0) == 3
    for read, typed in (
        (inputs.flag, "maybe"),
        (inputs.count, "5,000"),
        (inputs.count, 2.5),
        (inputs.positive, "1,000"),
    ):
        with pytest.raises(BootlibError, match="setting"):
            read("setting", typed)
