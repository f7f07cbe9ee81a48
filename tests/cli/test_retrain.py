import pytest

from bootlib import Results, cli
from bootlib.cli import retrain


@pytest.mark.parametrize("doctored", [None, "members", "ensembles"])
def test_verify_fails_a_doctored_table(doctored, smoke, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    tables = {name: table.copy() for name, table in smoke.tables.items()}
    if doctored == "members":  # consistently, so that only retraining can tell
        tables["members"]["accuracy"] += 0.5
        tables["ensembles"].loc[tables["ensembles"].metric == "accuracy", "value"] += 0.5
    if doctored == "ensembles":
        tables["ensembles"].loc[
            tables["ensembles"].eval("fraction == 0.99 and size == 3"), "value"
        ] += 0.01
    Results(smoke.manifest, tables).save(tmp_path / "smoke/fashion_sample")
    assert cli.main(
        ["verify", "--dataset", "fashion_sample", "--count", "2", "--device", "cpu"]
    ) == bool(doctored)
    assert ("disagree" in capsys.readouterr().err) == bool(doctored)
    assert not (tmp_path / "store").exists()


def test_verify_says_first_what_it_will_cost(smoke, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    smoke.save(tmp_path / "smoke/fashion_sample")

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(retrain.launch, "run", interrupted)
    monkeypatch.setattr(retrain.cost, "_time_a_step", lambda *_: 6.0)
    monkeypatch.setattr(retrain.cost, "SLOW_STEP_SECONDS", 10)
    assert cli.main(["verify", "--dataset", "fashion_sample", "--workers", "2"]) == 130
    # They take 24, 27, 30 and 34 steps, and each one's 600 predictions count as 6.25 more.
    assert "Retraining 4 members will take about 7 min on 2 " in capsys.readouterr().out


def test_verify_takes_the_study_that_counts_or_else_the_largest(
    smoke, tmp_path, monkeypatch, capsys
):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    monkeypatch.setattr(retrain, "check", interrupted)
    taken = {"smoke": "smoke", "laptop": "laptop", "gpu": "gpu", "converged": "converged"}
    for added, expected in (taken | {"paper": "converged"}).items():
        about = smoke.manifest | {"dataset": "cifar100", "scale": added}
        Results(about, smoke.tables).save(tmp_path / added / "cifar100")
        assert cli.main(["verify", "--dataset", "cifar100"]) == 130
        assert capsys.readouterr().out.startswith(f"CIFAR-100: {expected} scale")
