"""One function for each command. Its docstring is the command's help."""

import json
import shlex
import sys
from argparse import Namespace
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from bootlib.book import chapters, verdict_table
from bootlib.book.tables import Tables
from bootlib.cli import ahead, chosen, destinations, retrain
from bootlib.data import catalogue
from bootlib.members import DEEP, Arm
from bootlib.own.report import answer
from bootlib.results import folder as disk
from bootlib.results import predictions, printed, results, scoring
from bootlib.results.results import Results
from bootlib.study import exports, slurm
from bootlib.study.ensemble import most_probable
from bootlib.study.store import Store
from bootlib.study.study import Study
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, warn

DONE = ("done", "exported")


def train(args: Namespace) -> None:
    """Train one arm, and print its ensemble's metrics."""
    with redirect_stdout(sys.stderr):  # a user's model may print, and stdout is for the result
        study = chosen.study(args)
        arm = chosen.arm(args, study)
        trained = study.train(arm)
        reused = study.members * (study.folds or 1) - trained
        summary = study.score(arm) | {"trained": trained, "reused": reused}
    if args.json:
        print(json.dumps(summary))
    else:
        print(f"{arm}: " + ", ".join(f"{name} {value:.4g}" for name, value in summary.items()))


def study(args: Namespace) -> None:
    """Train every arm of a data set, here or through Slurm."""
    if args.slurm:
        ahead.submit(args)
        return
    ahead.refuse_slurm_flags(args)
    study = chosen.study(args)
    if args.dry_run:
        ahead.dry_run(study, args)
    elif args.out:
        _fill(study, args)
    else:
        arms = chosen.arms(args, study)
        trained = study.train(*arms) if arms else chapters.train(study, args.chapter)
        print(f"Trained {trained} members; all are now in {study.store.root}.")


def _fill(study: Study, args: Namespace) -> None:
    folder = _export_folder(study, args)
    arms = chosen.arms(args, study)
    trained = 0
    if not chosen.is_chapter(args):
        trained = exports.fill(study, folder, arms or study.arms())
    elif not chapters.is_in(exports.held(study, folder), args.chapter):
        trained = chapters.train(study, args.chapter)
        exports.add(study, chapters.results(study, args.chapter), folder)
    print(f"Trained {trained} members; the tables are in {folder}.")


def status(args: Namespace) -> None:
    """Show what is done and left of a study. Without --dataset, list what the store holds."""
    if not args.dataset:
        _list(Store(args.store))
        return
    study = chosen.study(args)
    queued = slurm.queued(study.store)
    print(study.describe())
    plans = chosen.plans(args, study)
    exported = chosen.exported(args, study, plans)
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for number, plan in enumerate(plans, start=1):
        for arm in plan.arms:
            own = states[chosen.name(plan, arm, fold=number if study.folds else None)]
            for member in plan.members_of(arm):
                state = "exported" if arm in exported else plan.store.state(member.key)
                if state not in DONE and member.key in queued:
                    state = "queued"
                own[state] += 1
    for name, own in states.items():
        print(f"{name:<44} " + ", ".join(f"{own[state]} {state}" for state in sorted(own)))
    total = sum(states.values(), Counter())
    done = sum(total[state] for state in DONE)
    print(f"{done} done, {total.total() - done} left.")
    if not args.out and exports.folder_of(study, results.root()).exists():
        print(f"To count the exported arms as done, add --out {shlex.quote(str(results.root()))}")


def _list(store: Store) -> None:
    held = Counter(map(store.describe, store.keys()))
    print(f"{store.root} holds {held.total()} members.")
    for description, count in held.items():
        print(f"{count:>5}  {description}")
    print("Add --dataset to see what is left of a study.")


def export(args: Namespace) -> None:
    """Add the arms that are finished, or a chapter, to the study's tables."""
    study = chosen.study(args)
    folder = _export_folder(study, args)
    arms = chosen.arms(args, study)
    if chosen.is_chapter(args):
        exports.add(study, chapters.results(study, args.chapter), folder)
    elif arms:
        exports.add(study, study.tabulate(_named(arms, study, folder)), folder)
    else:
        whole = exports.add(study, study.tabulate(study.finished_arms()), folder)
        if missing := whole.manifest["missing_arms"]:
            warn(f"Left out, since they are not finished: {'; '.join(missing)}.")
    print(f"Wrote {folder}")


def _named(arms: list[Arm], study: Study, folder: Path) -> list[Arm]:
    """The flags imply the deep ensemble, which goes too if it is trained and yet to be added."""
    others = [arm for arm in arms if arm != DEEP]
    if others and (exports.has_summary(study, folder, DEEP) or not study.is_trained(DEEP)):
        return others
    return arms


def _export_folder(study: Study, args: Namespace) -> Path:
    if not args.out and not (study.is_standard and results.root().exists()):
        raise BootlibError(
            "Give --out DIR. Only an unchanged study, in a checkout, goes to the book's tables by "
            "default."
        )
    folder = exports.folder_of(study, args.out or results.root())
    destinations.spare_inputs(args, folder.glob("*.csv"))
    disk.finish_saving(folder)
    return folder


def verify(args: Namespace) -> None:
    """Retrain a few members in a temporary store, and compare them with the shipped rows."""
    dataset = inputs.choice("dataset", args.dataset, catalogue.KNOWN)
    held = [Results.load(folder) for folder in results.folders(dataset, "ensembles", args.scale)]
    if not held:
        raise BootlibError(
            f"{results.root()} has no such tables for {args.dataset}. "
            "Set BOOTLIB_RESULTS to their folder."
        )
    (shipped,) = Tables(held).main().studies
    print(shipped.describe())
    count = inputs.count("--count", args.count)
    checks = retrain.check(shipped, count, args.device, args.workers, tell_cost=not args.scale)
    print(checks.to_string(index=False, float_format="{:.5g}".format))
    if failed := (~checks.agrees).sum():
        raise BootlibError(
            f"{failed} of {len(checks)} checks disagree with the shipped tables. On another kind "
            "of processor, a member's score can narrowly miss by chance; a wide miss is a fault."
        )
    print(f"All {len(checks)} checks agree.")


def evaluate(args: Namespace) -> None:
    """Score an ensemble's predictions, from any framework, and compare them with another's."""
    table = predictions.evaluate(args.file, args.against)
    print(table.to_json(orient="records") if args.json else printed.evaluation(table))


def report(args: Namespace) -> None:
    """Train what is missing, and write an HTML report that says whether to bag."""
    from bootlib.own.report import page

    study = chosen.study(args)
    inputs.count("members", study.members, least=2)
    folder = Path(args.out).expanduser()
    destinations.spare_inputs(args, folder.glob("tables/*.csv"))
    destinations.keep_out_of_the_images(args, folder)
    # Before the training, not after it.
    answer.check(args.metric, study.data, study.recipe.variance)
    page.prepare(folder, study.data.name)
    made = study.run(*chosen.arms(args, study))
    path = page.write(made, folder, args.metric, verdict_table.of_one_study)
    print(answer.decide(made, args.metric))
    print(f"Wrote {path}")


def predict(args: Namespace) -> None:
    """Predict with one arm's ensemble, training what is missing, and write a table."""
    out = Path(args.out).expanduser()
    with redirect_stdout(sys.stderr):
        study = chosen.study(args)
        destinations.spare_inputs(args, [out])
        destinations.prepare(out)
        arm = chosen.arm(args, study)
        table = _predicted(study, arm, args.input)
    form = destinations.write(table, out)
    print(f"Wrote {len(table):,} predictions of {arm}, as {form}, to {out}")


def _predicted(study: Study, arm: Arm, source: str | None) -> pd.DataFrame:
    """Without a source, for the stored test set."""
    data, classes = study.data, np.array(study.data.classes)
    ensemble = study.ensemble(arm)
    if source is None:
        order = np.argsort(data.test.ids, kind="stable")
        ids, found = data.test.ids[order], study.predictions(arm)[0][:, order]
    else:
        examples = ensemble.reader.read(source)
        ids, found = examples.ids, ensemble.of_examples(examples)
    is_file = ids.dtype.kind == "U" and data.noun == "image"
    columns = {"file" if is_file else "row": ids}
    if source is None:
        y = data.test.y[order]
        columns["target"] = classes[y] if data.classes else y

    if data.classes:
        probs = found.mean(0)
        columns["prediction"] = most_probable(probs, classes)
        for label, column in zip(classes, probs.T, strict=True):
            columns[f"p({label})"] = column
    else:
        columns["prediction"], variance = scoring.mean_and_variance(found)
        columns["deviation" if found.shape[2] == 2 else "spread"] = np.sqrt(variance)
    return pd.DataFrame(columns)
