"""Add an export's arms to a study's tables, without the study's other members: join.py NEW INTO

Both folders hold the deep ensemble, and their rows must agree wherever they have the same arm.
Two arms that were never exported together are each compared with the deep ensemble, but not with
each other, since that takes the predictions of both.
"""

import sys

import pandas as pd

from bootlib import Arm, BootlibError, Results
from bootlib.analysis.manifests import identity
from bootlib.analysis.results import ARM_COLUMNS, REPLICATION
from bootlib.members import paper_arms

NAMES_A_ROW = [*ARM_COLUMNS, "member", "size", "metric", "against", "bin"]
LISTS = ("commit", "versions", "device", "threads", "precision", "warnings")


def join(old, new):
    if identity(old.manifest) != identity(new.manifest):
        raise BootlibError("These are different studies: the recipe, data, members or seed differ.")
    names = [name for name in REPLICATION if name in old.tables]
    tables = {name: join_rows(name, old[name], new[name]) for name in names}

    manifest = old.manifest.copy()
    for name in LISTS:
        before = old.manifest.get(name, [])
        manifest[name] = before + [each for each in new.manifest[name] if each not in before]
    manifest["compute_seconds"] = round(tables["members"].seconds.sum())
    manifest["missing_arms"] = [
        arm for arm in old.manifest.get("missing_arms", []) if arm in new.manifest["missing_arms"]
    ]
    return Results(manifest, tables)


def join_rows(name, old, new):
    rows = pd.concat([old, new], ignore_index=True)
    rows = rows.drop_duplicates([column for column in rows if column != "seconds"])
    if rows.duplicated([column for column in NAMES_A_ROW if column in rows]).any():
        raise BootlibError(
            f"The two {name}.csv disagree about an arm that both hold. Train on a CPU that rounds "
            "as the first did, or train every arm again."
        )
    return in_order(rows)


def in_order(rows):
    """As one export would list the paper's arms. Any others come last."""
    order = {arm: place for place, arm in enumerate(paper_arms(without_replacement=True))}
    arms = (Arm(**row) for row in rows[list(ARM_COLUMNS)].to_dict("records"))
    places = pd.Series([order.get(arm, len(order)) for arm in arms])
    return rows.iloc[places.argsort(kind="stable")].reset_index(drop=True)


if __name__ == "__main__":
    source, target = sys.argv[1:]
    try:
        join(Results.load(target), Results.load(source)).save(target)
    except BootlibError as error:
        sys.exit(str(error))
