"""One study's tables and manifest, and the folders that hold them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bootlib.data import catalogue
from bootlib.members import DEEP, Arm, family
from bootlib.recipes import SCALES
from bootlib.results import folder as disk
from bootlib.results.manifests import Manifest, difference, other_training
from bootlib.results.tables import ARM_COLUMNS, NOT_RECORDED, RARE_COLUMNS, REPLICATION, references
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, warn

SHIPPED = Path(__file__).parents[2] / "book" / "results"
SHOWN_METRICS = ("accuracy", "rmse", "auc", "nll", "brier", "ece", "crps", "coverage", "width")


@dataclass(frozen=True, eq=False)
class Results:
    """A study's tables, as :meth:`Study.run` returns them. ``results[name]`` is a DataFrame.

    Every row starts with its arm: ``scheme``, ``fraction``, ``budget`` and any ``name``. An
    estimate has the columns ``value``, ``se``, ``df``, and ``low`` and ``high`` for its 95%
    interval.

    ``members``
        A row for each ``member``: its ``key``, ``unique`` points, ``draws``, ``steps``,
        ``own_accuracy`` or ``own_rmse``, ``seconds`` and test scores.
    ``ensembles``
        An estimate for each ensemble ``size`` and ``metric``. For classes the metrics are
        ``accuracy``, ``nll``, ``brier``, ``ece``, ``gap``, ``class_ece``, ``sce``, ``tace`` and,
        for two classes, ``auc``. For numbers they are ``rmse`` and, with a variance, ``nll``,
        ``crps``, ``coverage`` and ``width``.
    ``differences``
        The same, minus what ``against`` names. ``deep`` is the deep ensemble of that size.
    ``reliability``, ``floors``
        For classes: reliability curves, and the calibration errors of a perfectly calibrated model.

    Parameters
    ----------
    manifest : dict
        How the tables were made: the data, recipe, commit, versions and hardware.
    tables : dict of DataFrames
        By name.
    summaries : dict, optional
        For each arm, what ``bootlib export`` needs to compare it with an arm that comes later.

    Examples
    --------
    >>> results = Results.load("book/results/laptop/mnist")  # in a checkout
    >>> results.manifest["train_images"]
    8000
    >>> len(results["differences"].query("against == 'deep' and metric == 'nll' and size == 10"))
    9
    """

    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    summaries: dict[str, bytes] = field(default_factory=dict, repr=False)

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    @property
    def name(self) -> str:
        return self.manifest["dataset"]

    @property
    def title(self) -> str:
        """With the scale, where a data set of the book's has results at more than one."""
        title = catalogue.title(self.name)
        if self.name in catalogue.PAPER and self.manifest.get("scale") in SCALES[2:]:
            return f"{title} ({self.manifest['scale']})"
        return title

    @property
    def members(self) -> int:
        return self.manifest["members"]

    @property
    def is_smoke(self) -> bool:
        return self.manifest["scale"] == "smoke"

    @property
    def arms(self) -> list[Arm]:
        if "members" not in self.tables:
            return []
        distinct = self["members"].filter([*ARM_COLUMNS, *RARE_COLUMNS]).drop_duplicates()
        rows = distinct.to_dict("records")
        return [Arm(**row, model=NOT_RECORDED) if row.get("name") else Arm(**row) for row in rows]

    def label(self, arm: Arm) -> str:
        """What a figure or a printed table calls it."""
        if arm == DEEP:
            return self.manifest.get("baseline", str(DEEP))
        return arm.name or (str(arm) if self.has_steps or arm.shared_init else arm.title)

    def chosen(self, arms: Sequence[Arm | str] | None) -> list[Arm]:
        """Those that a user asks for, as arms or by their labels. None means all."""
        held = {self.label(arm): arm for arm in self.arms}
        if arms is None:
            return self.arms
        known = held | {str(arm): arm for arm in self.arms}
        wanted = [arms] if isinstance(arms, Arm | str) else arms
        for name in map(str, wanted):
            if name not in known:
                raise BootlibError(f"These results lack {name}. They have: {'; '.join(held)}.")
        return list(dict.fromkeys(known[str(arm)] for arm in wanted))

    def metrics(self, wanted: Sequence[str]) -> list[str]:
        """Those that a user asks for, as the tables spell them."""
        held = list(self["ensembles"].metric.unique())
        names = [wanted] if isinstance(wanted, str) else wanted
        return [inputs.choice("metric", name, held) for name in names]

    @property
    def scores(self) -> list[str]:
        """The metrics that a summary shows, the main one first."""
        held = set(self["ensembles"].metric)
        return [metric for metric in SHOWN_METRICS if metric in held]

    @property
    def main_metric(self) -> str:
        return "rmse" if self.manifest.get("task") == "regression" else "accuracy"

    @property
    def has_steps(self) -> bool:
        """A scikit-learn estimator takes none of ours."""
        return bool(self["members"].steps.any())

    @property
    def noun(self) -> str:
        return self.manifest.get("examples", "image")

    def rows(self, table: str, *arms: Arm, **where: Any) -> pd.DataFrame:
        """The rows of these arms, in their order, whose columns have these values.

        A list or a range allows any of its values.
        """
        rows = self[table]
        for column, value in where.items():
            allowed = value if isinstance(value, list | range) else [value]
            rows = rows[rows[column].isin(allowed)]
        if not arms:
            return rows
        wanted = pd.DataFrame([asdict(arm) for arm in arms])
        for column in RARE_COLUMNS.keys() - set(rows):  # then no arm in the table has it
            wanted = wanted[wanted[column] == RARE_COLUMNS[column]]
        shared = [column for column in wanted if column in rows]
        return wanted[shared].merge(rows, on=shared)

    def row(self, table: str, arm: Arm, **where: Any) -> pd.Series:
        """The arm's one row with these values."""
        rows = self.rows(table, arm, **where)
        if len(rows) != 1:
            raise LookupError(f"{table} has {len(rows)} rows for {arm} with {where}, not one.")
        return rows.iloc[0]

    def value(self, arm: Arm, metric: str, size: int | None = None) -> float:
        return self.row("ensembles", arm, metric=metric, size=size or self.members).value

    def family(self, scheme: str, budget: str = "epochs") -> list[Arm]:
        """The scheme's arms that these results hold, by rising fraction."""
        held = self.arms
        return [arm for arm in family(scheme, budget) if arm in held]

    def describe(self) -> str:
        about = self.manifest
        if "baseline" in about:
            return f"{about['test_images']:,} test examples, {self.members} members an arm."
        scale = f"{about['scale']} scale"
        if self.is_smoke:
            scale += " (not evidence)"
        return (
            f"{catalogue.title(self.name)}: {scale}, {about['recipe']['model']}, "
            f"{about['train_images']:,} training and {about['test_images']:,} test {self.noun}s, "
            f"{self.members} members an arm."
        )

    def table(
        self, metrics: Sequence[str] | None = None, arms: Sequence[Arm | str] | None = None
    ) -> pd.DataFrame:
        """The whole ensembles' scores as text, for a paper.

        Parameters
        ----------
        metrics : list of str, optional
            The default is those that a report shows.
        arms : list of Arm or str, optional
            The arms, or their names. The default is all. The baseline always comes first.

        Returns
        -------
        DataFrame
            A row for each arm. Each metric has its value, and its difference from the baseline
            with that difference's own 95% interval. ``to_latex()`` needs only ``booktabs``.

        Examples
        --------
        >>> table = Results.load("book/results/laptop/mnist").table(["nll"], [Arm("bootstrap")])
        >>> list(table.index)
        ['deep ensemble', 'bootstrap 0.632']
        """
        from bootlib.results import printed

        return printed.table(self, self.metrics(metrics or self.scores), self.chosen(arms))

    @staticmethod
    def from_predictions(ensembles: Mapping[str, Any]) -> "Results":
        """The tables of ensembles from any framework, for the figures and the report.

        Parameters
        ----------
        ensembles : dict
            By name, each as :func:`bootlib.predictions.evaluate` takes it, with as many members,
            on the same examples in the same order. The first is the baseline: in the tables it
            stands where the deep ensemble does. Each is held whole, in float64, while it is scored.

        Returns
        -------
        Results

        Examples
        --------
        >>> old = {"means": [[1, 2, 6], [1, 2, 6]], "targets": [1, 2, 3]}
        >>> new = {"means": [[1, 2, 4], [1, 2, 2]], "targets": [1, 2, 3]}
        >>> Results.from_predictions({"old": old, "new": new}).table()["RMSE", "value"].to_dict()
        {'old': '1.7', 'new': '0.0'}
        """
        from bootlib.results import predictions

        return predictions.results(ensembles)

    def save(self, folder: str | Path) -> None:
        """Write ``manifest.json`` and a CSV for each table.

        Parameters
        ----------
        folder : str or Path
            Made if need be. The same study's other chapters stay in it. If it holds another
            study, or arms that these results lack, bootlib says so, and keeps those in a
            subfolder. A file that bootlib did not write is never replaced. A save that is
            cut short leaves the old tables or the new ones.

        Examples
        --------
        >>> Results.load("book/results/laptop/mnist").save(scratch / "mnist")
        >>> (scratch / "mnist" / "ensembles.csv").exists()
        True
        """
        self.save_over(Path(folder).expanduser())

    def save_over(self, folder: Path, obstacle: str = "") -> None:
        """As `save`. An `obstacle` says why the folder's arms are another study's."""
        manifest = self.manifest.copy()
        manifest["tables"] = {
            name: manifest.get("tables", {}).get(name, {}) for name in self.tables
        }
        texts = {name: disk.as_text(table) for name, table in self.tables.items()}
        summaries = self.summaries
        disk.refuse_foreign(folder, texts)
        if not disk.exists(folder):
            disk.write(folder, manifest, texts, summaries)
            return

        before = disk.read_manifest(folder)
        if other_study := difference(before, manifest):
            loss = f"It held another study: {other_study}"
        else:
            # The replication's five tables are replaced together, or not at all.
            replaced = {*self.tables, *(REPLICATION if "members" in self.tables else ())}
            loss = self._loss(folder, before, replaced)
            if obstacle:
                loss = f"It held another study: {obstacle}"
            if "members" not in replaced:
                summaries = disk.read_summaries(folder, before)
            for name in before["tables"].keys() - replaced:
                texts[name] = disk.read_text(folder, before, name)
            manifest = before | manifest
            listed = before["tables"] | manifest["tables"]
            manifest["tables"] = {name: listed[name] for name in listed if name in texts}
        if loss:
            copy = disk.keep_a_copy(folder)
            warn(f"Replacing the results in {folder}. {loss}. A copy is in {copy}.")
        disk.write(folder, manifest, texts, summaries)

    def _loss(self, folder: Path, before: Manifest, replaced: set[str]) -> str:
        """In words, what the tables to be replaced hold and these results do not."""
        names = [name for name in before["tables"] if name in replaced]
        try:
            held = Results(before, {name: disk.read_table(folder, before, name) for name in names})
        except BootlibError:
            return "It held a table that was cut or altered"
        own = set(map(str, self.arms))
        if dropped := [str(arm) for arm in held.arms if str(arm) not in own]:
            return f"It held {'; '.join(dropped)}"
        for name in names:
            ours = self.manifest.get("tables", {}).get(name, {})
            if cause := other_training(before["tables"][name], ours):
                return f"It held another run of {name}.csv: {cause}"
        return ""

    @staticmethod
    def load(folder: str | Path) -> "Results":
        """Read what :meth:`save` or ``bootlib export`` wrote.

        Parameters
        ----------
        folder : str or Path
            The one that holds ``manifest.json``. A table that was cut or altered is refused.

        Returns
        -------
        Results

        Examples
        --------
        >>> len(Results.load("book/results/laptop/mnist")["members"])
        100
        """
        folder = Path(folder).expanduser()
        manifest = disk.read_manifest(folder)
        tables = {name: disk.read_table(folder, manifest, name) for name in manifest["tables"]}
        results = Results(manifest, tables, disk.read_summaries(folder, manifest))
        if "checksums" not in manifest and (table := _short_table(results)):
            raise disk.unreadable(folder, f"{table}.csv is damaged: it lacks rows")
        return results


def _short_table(results: Results) -> str | None:
    """For tables that were saved without checksums: the replication's imply each other's rows."""
    if not {"members", "ensembles", "differences"} <= results.tables.keys():
        return None
    arms, sizes = results.arms, range(1, results.members + 1)
    metrics = results["ensembles"].metric.nunique()
    points = {(arm, size) for arm in arms for size in sizes}
    pairs = [(point, other) for point in points for other in references(*point).values()]
    expected = {
        "members": len(points),
        "ensembles": len(points) * metrics,
        "differences": sum(other in points and other != point for point, other in pairs) * metrics,
    }
    return next((name for name, rows in expected.items() if len(results[name]) != rows), None)


def root() -> Path:
    return Path(os.environ.get("BOOTLIB_RESULTS") or SHIPPED)


def folders(dataset: str, table: str, scale: str | None = None) -> list[Path]:
    """The data set's with this table, the largest first. A smoke run counts only if it is alone."""
    scales = [inputs.choice("scale", scale, SCALES)] if scale else reversed(SCALES)
    paths = [root() / each / dataset for each in scales]
    held = [path for path in paths if disk.exists(path, table)]
    return [path for path in held if path.parent.name != "smoke"] or held
