"""What a command's flags choose: the study, its arms, and which of those are exported."""

from argparse import Namespace
from typing import Any

from bootlib.book import chapters
from bootlib.members import DEEP, Arm
from bootlib.study import exports, flags
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, say


def study(args: Namespace, **instead: Any) -> Study:
    given = {name: getattr(args, name) for name in args.study_options} | instead
    return Study(**{name: value for name, value in given.items() if value is not None})


def is_chapter(args: Namespace) -> bool:
    return inputs.plain(getattr(args, "chapter", "paper")) != "paper"


def arm(args: Namespace, of: Study) -> Arm:
    usual = args.usual_budget if of.recipe.has_steps else "steps"  # as an estimator's arms have it
    found = Arm(args.scheme, args.fraction, args.budget or usual)
    if not args.budget:
        _say_the_budget([found], of)
    return found


def arms(args: Namespace, of: Study) -> list[Arm]:
    """Those that the flags name, with the deep ensemble; or none, which means the usual ones."""
    if not (args.scheme or args.fraction or args.budget):
        return []
    if is_chapter(args):
        raise BootlibError("A chapter has its own arms. Drop --scheme, --fraction and --budget.")
    found = flags.arms(
        args.scheme or ["bootstrap"], args.fraction or [None], args.budget or ["steps"]
    )
    if not args.budget:
        _say_the_budget(found, of)
    return list(dict.fromkeys([DEEP, *found]))


def _say_the_budget(found: list[Arm], of: Study) -> None:
    """The commands' defaults differ, so one that is left open is named wherever it matters."""
    budgets = {each.budget for each in found if not each.serves_both_budgets}
    if budgets and of.recipe.has_steps:
        other = "epochs" if "steps" in budgets else "steps"
        say(f"Without --budget, this means equal {budgets.pop()}. The other is --budget {other}.")


def plans(args: Namespace, of: Study) -> list[Plan]:
    if named := arms(args, of):
        return of.plans(*named)
    return chapters.plans(of, args.chapter)


def exported(args: Namespace, of: Study, planned: list[Plan]) -> set[Arm]:
    """Of these plans' arms, those that --out already has."""
    if not args.out:
        return set()
    folder = exports.folder_of(of, args.out)
    every = [each for plan in planned for each in plan.arms]
    if is_chapter(args):
        return set(every) if chapters.is_in(exports.held(of, folder), args.chapter) else set()
    return set(every).difference(exports.lacking(of, folder, every))


def name(plan: Plan, of_arm: Arm, fold: int | None = None) -> str:
    setting = {**plan.setting, "fold": fold} if fold else plan.setting
    return ", ".join([str(of_arm), *(f"{key} {value}" for key, value in setting.items())])
