"""The lines that end a report, and fit the ensemble that it recommends."""

import itertools
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from bootlib.data import catalogue
from bootlib.members import DEEP, Arm
from bootlib.results.results import Results
from bootlib.study.facts import held

ARM_FLAGS = ("--scheme", "--fraction", "--budget")


@dataclass(frozen=True)
class Lines:
    about: str
    language: str  # python or sh
    text: str


def lines(results: Results, arm: Arm) -> list[Lines]:
    """Each way to fit it that keeps the study's learner and data."""
    if arm.name:
        about = f"Give the Study behind this report your {arm}, and predict with what it returns."
        return [Lines(about, "python", "ensemble = study.ensemble(arm)")]
    known = held(results)
    found = []
    has_our_budget = arm.budget == "steps" or arm.serves_both_budgets or not results.has_steps
    draws_groups = known.get("has_groups") and arm != DEEP  # the estimators draw single rows
    is_ordered = known.get("table", {}).get("options", {}).get("time", "none") != "none"
    # An estimator's search would hold out rows at random, where the study's did not.
    would_leak = "chosen" in known and (known.get("has_groups") or is_ordered)
    if "table" in known and has_our_budget and not (draws_groups or would_leak or arm.shared_init):
        found.append(_with_an_estimator(results, arm))
    is_named = results.name in catalogue.KNOWN and not _is_object(_model(results))
    is_in_flags = not (arm.is_own or arm.shared_init)
    if known.get("has_command", is_named) and is_in_flags:
        found.append(_with_the_command(results, arm))
    return found or [_with_the_study(results, arm)]


def study_options(results: Results, without: Collection[str]) -> list[str]:
    """The flags and values of the first command that exported the tables."""
    words = shlex.split(results.manifest["command"])[2:]
    options, flag = [], ""
    for word in itertools.takewhile(lambda word: word != "&&", words):
        if word.startswith("--"):
            flag = word.partition("=")[0]
        if flag not in without:
            options.append(word)
    return options


def _with_an_estimator(results: Results, arm: Arm) -> Lines:
    table, model = held(results)["table"], _model(results)
    own = {} if table["path"] else {"table": "your DataFrame"}
    reading = [repr(table["path"]) if table["path"] else "table"]
    reading += [f"{name}={value!r}" for name, value in table["options"].items()]
    settings = [f"model={model!r}", *_sampling(arm)]
    if _is_object(model):
        own["model"] = "the model that you gave the study"
        settings[0] = "model=model"
    settings += [f"members={results.members}", f"random_state={results.manifest['seed']}"]
    kind = "Regressor" if results.main_metric == "rmse" else "Classifier"
    code = [
        "import bootlib",
        "",
        *_comments(own, arm),
        "x, y = bootlib.read_table(",
        *(f"    {argument}," for argument in reading),
        ")",
        f"ensemble = bootlib.Ensemble{kind}(",
        *(f"    {setting}," for setting in settings),
        ").fit(x, y)",
    ]
    about = (
        "This fits it on all of the table's rows, as a scikit-learn estimator. Call its predict "
        "method on new rows, and keep it with joblib.dump."
    )
    return Lines(about, "python", "\n".join(code))


def _with_the_command(results: Results, arm: Arm) -> Lines:
    needless = ["--folds", *ARM_FLAGS]
    if results.noun == "row" and not results.is_smoke:
        needless.append("--scale")  # tables have one recipe
    options = study_options(results, without=needless)
    if arm != DEEP:
        options += ["--scheme", arm.scheme]
    options += ["--fraction", str(arm.fraction).removesuffix(".0")]
    if not arm.serves_both_budgets:
        options += ["--budget", arm.budget]
    about = (
        f"In a shell, with the path of your new {results.noun}s in the place of NEW, this writes "
        f"their predictions. It trains on one split's training {results.noun}s, and reuses the "
        "members that the store holds."
    )
    words = ["bootlib", "predict", "NEW", *options, "--out", "predictions.csv"]
    return Lines(about, "sh", shlex.join(words))


def _with_the_study(results: Results, arm: Arm) -> Lines:
    study = "the Study behind this report"
    if results.manifest.get("folds"):
        study += ", made again without folds"
    settings = _sampling(arm)
    if not arm.serves_both_budgets:
        settings.append(f"budget={arm.budget!r}")
    if arm.shared_init:
        settings.append("shared_init=True")
    code = [
        "import bootlib",
        "",
        *_comments({"study": study}, arm),
        f"arm = bootlib.Arm({', '.join(settings)})",
        "ensemble = study.ensemble(arm)",
    ]
    about = (
        f"Call its predict method on new {results.noun}s. It trains on one split's training "
        f"{results.noun}s, and joblib.dump keeps it."
    )
    return Lines(about, "python", "\n".join(code))


def _sampling(arm: Arm) -> list[str]:
    if arm.is_own:
        return ["scheme=scheme", f"fraction={arm.fraction}"]
    if arm.fraction == 1:
        return [f"scheme={arm.scheme!r}"]
    return [f"scheme={arm.scheme!r}", f"fraction={arm.fraction}"]


def _comments(own: dict[str, str], arm: Arm) -> list[str]:
    """On the names that the lines take from the user's own program."""
    if arm.is_own:
        own = own | {"scheme": f"your function {arm.scheme!r}"}
    return [f"# `{name}` is {meaning}." for name, meaning in own.items()]


def _model(results: Results) -> str:
    return results.manifest["recipe"]["model"]


def _is_object(model: str) -> bool:
    """One that was given in Python has no name that would make it again."""
    return model.endswith(")")
