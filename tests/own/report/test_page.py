import html
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT, houses, toy_arrays, train_here, train_plan, trained_here
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from bootlib import Arm, Results, Study, cli, report
from bootlib.own.report import answer, descriptions
from bootlib.own.report import page as answer_figures
from bootlib.own.report.standings import Standings
from bootlib.results import canvas, criteria
from bootlib.sampling import Sample

CLASSIC = Arm("bootstrap")
SMALL = [Arm("subsample", fraction, "steps") for fraction in (0.3, 0.4, 0.5)]
RARE = r"<i>$\rare$"


def rare_events(rows, signal, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    risk = signal * table.a + rng.normal(size=rows)
    return table.assign(event=np.where(risk > np.quantile(risk, 0.96), RARE, "no"))


def studied(*args, arms, **options):
    study = trained_here(*args, arms=[Arm(), *arms], **options)
    return study, study.results(*arms)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    options = {"target": "event", "model": "tree", "store": tmp_path_factory.mktemp("store")}
    return studied(rare_events(1500, 2), members=4, arms=[CLASSIC, *SMALL], **options)


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    model = DecisionTreeRegressor(min_samples_leaf=3)
    options = {"target": "price", "model": model, "store": tmp_path_factory.mktemp("store")}
    return studied(houses(), members=4, arms=[CLASSIC, Arm("bayesian")], **options)


def written(results, folder, metric=None):
    text = report.write(results, folder, metric).read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser")


def standings_of(results, metric=None):
    return Standings(results, criteria.chosen(results, metric))


def cells(page, table):
    rows = page.select(f"{table} tr")
    return [[cell.text for cell in row.find_all(["td", "th"])] for row in rows]


def numbers_in(text):
    found = re.findall(r"[−+]?\d[\d,]*(?:\.\d+)?", text.replace("95% interval", ""))
    return [float(each.replace("−", "-").replace(",", "")) for each in found]


@pytest.mark.parametrize(
    ("task", "metric"), [("classes", "accuracy"), ("classes", "auc"), ("numbers", "rmse")]
)
def test_headline_figure_table_and_csv_give_one_difference(task, metric, request, tmp_path):
    _, results = request.getfixturevalue(task)
    page = written(results, tmp_path, metric)
    csv = pd.read_csv(tmp_path / "tables/answer.csv")
    titles, plain, *rows, _ = cells(page, "#changes")
    digits = len(plain[1].removesuffix("%").partition(".")[2])

    # The CSV, against the study's tables and Bonferroni's correction.
    factor = 100 if metric == "accuracy" else 1
    paired = results["differences"].query("against == 'deep' and size == 4 and metric == @metric")
    reach = paired.se * stats.t.ppf(1 - 0.025 / len(paired), paired.df)
    expected = factor * np.array([paired.value, paired.value - reach, paired.value + reach]).T
    np.testing.assert_allclose(csv[["change", "low", "high"]], expected, atol=1e-9)
    np.testing.assert_allclose(csv.score - csv.plain_score, csv.change, atol=1e-9)

    shown = np.array([numbers_in(" ".join(row[1:])) for row in rows])
    exact = csv[["score", "change", "low", "high"]]
    assert np.abs(shown - exact).max(axis=None) <= 0.501 * 10**-digits
    all_titles, *all_rows = cells(page, "#scores")
    column = [row[all_titles.index(titles[1])] for row in all_rows]
    assert column[:-1] == [row[1] for row in [plain, *rows]]

    (lead,) = np.flatnonzero(csv.in_headline)
    headline = page.select_one(".answer").text
    assert headline == str(answer.decide(results, metric))
    stated = numbers_in(re.search(r" (from|at) \d.*?\)", headline)[0])
    assert stated[0] == numbers_in(plain[1])[0] and stated[-4:] == shown[lead].tolist()
    assert stated[-4] - stated[0] == pytest.approx(stated[-3])
    assert ("points" in headline) == ("points" in titles[2]) == (metric == "accuracy")
    cost, _, gain, total = numbers_in(page.select_one("#why").text)
    assert total == stated[-3] == pytest.approx(cost + gain)

    (ax,) = answer_figures.differences(standings_of(results, metric)).axes
    bars = [bar.get_segments()[0][:, 0] for bar in ax.collections]
    np.testing.assert_allclose(bars, csv[["low", "high"]], atol=1e-9)
    np.testing.assert_allclose([dot.get_xdata()[0] for dot in ax.lines[:-1]], csv.change, atol=1e-9)


def test_the_cost_is_that_of_the_headlines_members(numbers):
    _, results = numbers
    standings = standings_of(results)
    members = [results.rows("members", arm).rmse.mean() for arm in (standings.lead, Arm())]
    cost = numbers_in(answer.why(standings))[0]
    assert cost == round(members[0] - members[1], standings.digits)


def test_auc_and_guessing_agree_with_scikit_learn(classes):
    study, results = classes
    train, test = study.data.train, study.data.test
    mean = study.predictions(CLASSIC)[0].mean(0)
    assert results.value(CLASSIC, "auc") == pytest.approx(roc_auc_score(test.y, mean[:, 1]))
    dummy = DummyClassifier().fit(train.x, train.y)
    guessing = results.manifest["facts"]["guessing"]
    assert guessing["accuracy"] == pytest.approx(accuracy_score(test.y, dummy.predict(test.x)))
    assert guessing["nll"] == pytest.approx(log_loss(test.y, dummy.predict_proba(test.x)))
    assert guessing["auc"] == 0.5
    assert "auc" in results.manifest["facts"]["arms"][str(CLASSIC)]["beats_guessing"]


def test_random_labels_give_no_answer():
    _, results = studied(rare_events(2000, 0), target="event", model="tree", arms=[CLASSIC])
    assert standings_of(results).changes[CLASSIC].low > 0  # bagging learns to say no
    for metric in ("accuracy", "auc", "brier", "nll"):
        assert answer.decide(results, metric).verdict == "No answer"


def test_a_win_that_is_no_better_than_guessing_ends_with_the_winner(tmp_path):
    table = load_diabetes(as_frame=True, scaled=False).frame
    _, results = studied(table, target="age", model="tree", arms=[CLASSIC])
    page = written(results, tmp_path)
    assert page.select_one(".answer").text.startswith("No answer: the classic bootstrap lowers")
    assert page.find_all("h2")[-1].text == "Fit the classic bootstrap"
    assert "is not shown to beat always guessing" in page.select_one("#grounds").text
    assert "scheme='bootstrap'" in page.pre.text and "not shown to help" not in page.text


def test_a_report_names_the_groups_and_the_dropped_columns(tmp_path):
    table = houses().assign(street=np.arange(120) // 4).rename(columns={"age": "<i>"})
    options = {"target": "price", "group": "street", "drop": ["<i>", "town"], "model": "tree"}
    _, results = studied(table, members=2, arms=[CLASSIC], **options)
    page = written(results, tmp_path)
    assert "street puts the rows in 30 groups, which are resampled whole; 6 were" in page.text
    assert "Dropped from the features: <i>, town." in page.text and not page.find("i")


def test_a_metric_that_the_test_rows_cannot_give_is_refused_before_training(tmp_path, capsys):
    rare_events(125, 2).to_csv(path := tmp_path / "events.csv", index=False)
    words = ["--dataset", path, "--target", "event", "--model", "tree", "--metric", "auc"]
    words += ["--store", tmp_path / "store", "--out", tmp_path / "report"]
    assert cli.main(["report", *map(str, words)]) == 1
    assert f"there are 1 of “{RARE}” and 24 of “no”" in capsys.readouterr().err
    assert not list(tmp_path.glob("store/members/*"))


def test_a_report_speaks_the_users_language(classes, numbers, tmp_path):
    page = written(classes[1], tmp_path / "classes", "auc")
    assert f"“no” (96.0%), “{RARE}” (4.0%)" in page.text and not page.find("i")
    assert "rarer class has only 12 test rows" in page.select_one("#doubts").text
    assert cells(page, "#changes")[-1][0] == "always guessing"
    assert {term.text for term in page.find_all("dt")} >= set(cells(page, "#scores")[0][1:])
    assert not re.search("deep ensemble|laptop|equal steps", page.text)

    text = written(numbers[1], tmp_path / "numbers").text
    assert "DecisionTreeRegressor(min_samples_leaf=3)" in text
    assert "all the rows, each with a random weight" in text


def test_identical_members_are_a_doubt(classes):
    _, results = studied(houses(), members=3, target="price", model="ridge", arms=[CLASSIC])
    (doubt,) = descriptions.doubts(standings_of(results))
    assert "all 3 members make identical predictions" in doubt
    assert not list(descriptions.doubts(standings_of(classes[1])))


@pytest.mark.parametrize(("coverage", "is_doubted"), [(0.68, True), (0.87, False)])
def test_intervals_that_cover_far_too_little_are_a_doubt(coverage, is_doubted):
    results = Results.load(ROOT / "tests/release/1fd3688/tables/laptop/ward.csv")
    table = results["ensembles"]
    table.loc[table.metric == "coverage", ["value", "high"]] = coverage, coverage + 0.1
    found = list(descriptions.doubts(standings_of(results)))
    assert any("cover only 68%" in doubt for doubt in found) if is_doubted else not found


def test_only_arms_that_trained_longer_are_left_out():
    arms = [Arm("bootstrap", 0.9), Arm("bootstrap", 0.9, "steps"), Arm("subsample", 0.5)]
    _, results = studied(houses(), members=2, target="price", epochs=2, arms=arms)
    standings = standings_of(results)
    assert standings.left_out == arms[:1] and standings.judged == arms[1:]
    assert list(descriptions.budgets(standings)) == ["equal epochs", "equal steps"]


def test_a_researchers_scheme_goes_through_the_report(tmp_path):
    def block(n, fraction, rng):
        start = rng.integers(n - int(fraction * n))
        return Sample(start + np.arange(int(fraction * n)), np.ones(int(fraction * n)))

    block.__name__ = r"<i>$\block$"
    arms = [Arm(block, 0.8), Arm("bootstrap", 0.8, "steps")]
    _, results = studied(houses(), members=2, target="price", model="tree", arms=arms)
    page = written(results, tmp_path)
    assert cells(page, "#changes")[2][0] == arms[0].title and not page.find("i")
    assert "the sample that your function draws" in page.text
    styles = canvas.styles(results.arms)
    assert len({style["color"] for style in styles.values()}) == 3


def test_every_arm_has_its_own_style_and_the_papers_keep_theirs():
    fractions = [0.1, 0.2, 0.3, 0.4, 0.5, 0.632, 0.7, 0.8]
    arms = [Arm(), Arm("bayesian"), *(Arm("bootstrap", fraction) for fraction in fractions)]
    styles = canvas.styles(arms)
    assert len({style["color"] for style in styles.values()}) == len(arms)
    assert len({style["marker"] for style in styles.values()}) == len(arms)
    assert styles[CLASSIC] == {"color": "#D55E00", "marker": "o", "linestyle": "-"}
    for budget in ("epochs", "steps"):
        arms += [Arm("subsample", fraction, budget) for fraction in fractions]
    assert len(set(map(str, canvas.styles(arms).values()))) == len(arms)


@pytest.mark.parametrize(
    ("folds", "said"), [(None, "for this one training set"), (3, "over these 3 training sets")]
)
def test_a_report_says_what_its_intervals_cover(folds, said, tmp_path):
    study = Study(houses(), members=2, device="cpu", target="price", model="tree", folds=folds)
    for plan in study.plans(Arm(), CLASSIC):
        train_plan(plan)
    page = written(study.results(CLASSIC), tmp_path)
    assert said in page.select_one("#doubts").text
    assert "--train-size" not in page.text
    assert ("trained on about 80 rows; 120 were tested in all" in page.text) == bool(folds)


@pytest.mark.parametrize("kept", ["full", "bootstrap"])
def test_tables_with_one_side_alone_give_no_answer(kept, numbers, tmp_path):
    _, results = numbers
    tables = {name: table[table.scheme == kept] for name, table in results.tables.items()}
    page = written(Results(results.manifest, tables), tmp_path)
    assert page.select_one(".answer").text.startswith("No answer")


def test_a_report_is_self_contained_and_names_stay_text(smoke, tmp_path):
    name = r"<script>$\nope$ & é"
    page = report.write(
        Results(smoke.manifest | {"dataset": name}, smoke.tables), tmp_path
    ).read_text()
    assert "<script>" not in page
    assert name in html.unescape(page)
    sources = re.findall(r'(?:src|href)="(.{10})', page)
    assert sources == ["data:image"] * 2
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 2
    assert len(list(tmp_path.glob("figures/*.png"))) == 2
    assert "Nixon" not in page


@pytest.mark.slow
def test_the_papers_data_sets_also_get_its_clauses(tmp_path):
    page = report.write(Results.load(ROOT / "book/results/laptop/cifar10"), tmp_path).read_text()
    assert page.index("Do not bag") < page.index("C1a")
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 6
    assert (tmp_path / "tables/verdicts.csv").exists()


def test_a_report_carries_the_reasons_to_doubt_it(smoke, tmp_path):
    blank = toy_arrays() | {"x_test": np.zeros((30, 8, 8, 3), np.uint8)}
    study = Study(blank, "laptop", 2, epochs=1)
    train_here(study, Arm())
    few, guess = warnings = study.results(Arm()).manifest["warnings"]
    assert "undertrained" in few
    assert "scores 33.3%, and always guessing one class scores 33.3%" in guess
    assert not smoke.manifest["warnings"]
    page = report.write(
        Results(smoke.manifest | {"warnings": warnings}, smoke.tables), tmp_path
    ).read_text()
    assert all(text in page for text in (*warnings, "The data has 6,000 training images"))
