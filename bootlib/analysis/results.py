"""One study's tables and manifest, and the folders that hold them."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bootlib import inputs
from bootlib.analysis.manifests import FORMAT, Manifest, identity
from bootlib.data import catalogue
from bootlib.members import Arm, family
from bootlib.messages import BootlibError
from bootlib.recipes import SCALES

SHIPPED = Path(__file__).parents[2] / "book" / "results"
ARM_COLUMNS = ["scheme", "fraction", "budget"]


@dataclass(frozen=True, eq=False)
class Results:
    """A study's tables, as :meth:`Study.run` returns them. ``results[name]`` is a DataFrame.

    Every row starts with its arm: ``scheme``, ``fraction`` and ``budget``. An estimate has the
    columns ``value``, ``se``, ``df``, and ``low`` and ``high`` for its 95% interval.

    ``members``
        A row for each ``member``: its ``key``, ``unique`` points, ``draws``, ``steps``,
        ``own_accuracy``, ``seconds`` and test scores.
    ``ensembles``
        An estimate for each ensemble ``size`` and ``metric``.
    ``differences``
        The same, minus what ``against`` names. ``deep`` is the deep ensemble of that size.
    ``reliability``, ``floors``
        Reliability curves, and the calibration errors of a perfectly calibrated model.

    Parameters
    ----------
    manifest : dict
        How the tables were made: the data, recipe, commit, versions and hardware.
    tables : dict of DataFrames
        By name.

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

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    @property
    def name(self) -> str:
        return self.manifest["dataset"]

    @property
    def title(self) -> str:
        return catalogue.title(self.name)

    @property
    def members(self) -> int:
        return self.manifest["members"]

    @property
    def is_smoke(self) -> bool:
        return self.manifest["scale"] == "smoke"

    @property
    def arms(self) -> list[Arm]:
        distinct = self["members"][ARM_COLUMNS].drop_duplicates()
        return [Arm(*row) for row in distinct.to_numpy()]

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
        scale = f"{about['scale']} scale"
        if self.is_smoke:
            scale += " (not evidence)"
        return (
            f"{self.title}: {scale}, {about['recipe']['model']}, {about['train_images']:,} "
            f"training and {about['test_images']:,} test images, {self.members} members an arm."
        )

    def save(self, folder: str | Path) -> None:
        """Write ``manifest.json`` and a CSV for each table.

        Parameters
        ----------
        folder : str or Path
            Made if need be. Tables already there stay if they are of the same study.

        Examples
        --------
        >>> Results.load("book/results/laptop/mnist").save(scratch / "mnist")
        >>> (scratch / "mnist" / "ensembles.csv").exists()
        True
        """
        folder, manifest = Path(folder), self.manifest
        if (folder / "manifest.json").exists():
            before = Results.load(folder).manifest
            if identity(before) == identity(manifest):
                manifest = before | manifest
                manifest["tables"] = before["tables"] | self.manifest["tables"]
            else:
                for table in before["tables"]:
                    (folder / f"{table}.csv").unlink()
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in self.tables.items():
            path = folder / f"{name}.csv"
            rows.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")

    @staticmethod
    def load(folder: str | Path) -> "Results":
        """Read what :meth:`save` or ``bootlib export`` wrote.

        Parameters
        ----------
        folder : str or Path
            The one that holds ``manifest.json``.

        Returns
        -------
        Results

        Examples
        --------
        >>> len(Results.load("book/results/laptop/mnist")["members"])
        100
        """
        folder = Path(folder)
        try:
            manifest = json.loads((folder / "manifest.json").read_bytes())
            if manifest["format"] > FORMAT:
                raise ValueError(f"their format, {manifest['format']}, needs a newer bootlib")
            tables = {}
            for name in manifest["tables"]:
                tables[name] = pd.read_csv(folder / f"{name}.csv", dtype={"key": str})
        except (OSError, ValueError, KeyError) as error:
            raise BootlibError(
                f"Cannot read the tables in {folder}: {error}. Restore or export them."
            ) from None
        return Results(manifest, tables)


def root() -> Path:
    return Path(os.environ.get("BOOTLIB_RESULTS") or SHIPPED)


def find(dataset: str, scale: str | None = None, table: str = "ensembles") -> Results | None:
    """The data set's results that hold this table, at the given scale or else the largest."""
    scales = list(reversed(SCALES))
    if scale:
        scales = [inputs.choice("scale", scale, SCALES)]
    for candidate in scales:
        folder = root() / candidate / dataset
        if (folder / f"{table}.csv").exists():
            return Results.load(folder)
    return None
