import platform

import pytest

from bootlib.study import records

EPYC = "processor\t: 0\nmodel name\t: AMD EPYC\nflags\t\t: fpu {}\n\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (2 * EPYC.format("avx avx2"), "CPU: AMD EPYC, avx2"),
        (EPYC.format("avx512_bf16 avx2 avx512f"), "CPU: AMD EPYC, avx2, avx512f, avx512_bf16"),
        ("processor\t: 0\nFeatures\t: fp asimd\n", f"CPU: {platform.machine()}"),
        (None, f"CPU: {platform.machine()}"),
    ],
)
def test_cpus_of_one_name_that_round_differently_are_told_apart(
    text, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(records, "CPU_INFO", tmp_path / "cpuinfo")
    if text:
        records.CPU_INFO.write_text(text)
    assert records._processor.__wrapped__() == expected
