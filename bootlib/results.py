"""One study's tables and manifest, and the folders that hold them. Nothing here needs data or torch."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bootlib import inputs, sources
from bootlib.inputs import BootlibError
from bootlib.members import FRACTIONS, Arm
from bootlib.recipes import SCALES

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "book" / "results"
IDENTITY = ("recipe", "fingerprint", "members", "seed")  # tables that share a folder must agree on these


@dataclass(frozen=True, eq=False)
class Results:
    """`results["ensembles"]` is a DataFrame; `results.manifest` says how it was made."""

    manifest: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    @property
    def name(self) -> str:
        return self.manifest["dataset"]

    @property
    def title(self) -> str:
        return sources.title(self.name)

    @property
    def members(self) -> int:
        return self.manifest["members"]

    @property
    def arms(self) -> list[Arm]:
        return [Arm(*row) for row in self["members"][["scheme", "fraction", "budget"]].drop_duplicates().to_numpy()]

    def rows(self, table: str, *arms: Arm, **where: Any) -> pd.DataFrame:
        """The rows of these arms, in their order, whose columns have these values (or are in these lists)."""
        rows = self[table]
        for column, value in where.items():
            rows = rows[rows[column].isin(value if isinstance(value, list | range) else [value])]
        if not arms:
            return rows
        keys = [name for name in ("scheme", "fraction", "budget", "shared_init") if name in rows]
        return pd.DataFrame([vars(arm) for arm in arms])[keys].merge(rows, on=keys)

    def row(self, table: str, arm: Arm, **where: Any) -> pd.Series:
        """The arm's one row with these values."""
        ((_, row),) = self.rows(table, arm, **where).iterrows()
        return row

    def value(self, arm: Arm, metric: str, size: int | None = None) -> float:
        return self.row("ensembles", arm, metric=metric, size=size or self.members).value

    def family(self, scheme: str, budget: str = "epochs") -> list[Arm]:
        """The scheme's arms that these results hold, by rising fraction."""
        held = self.arms
        return [arm for fraction in FRACTIONS if (arm := Arm(scheme, fraction, budget)) in held]

    def describe(self) -> str:
        about = self.manifest
        scale = f"{about['scale']} scale" + " (not evidence)" * (about["scale"] == "smoke")
        return (
            f"{self.title}: {scale}, {about['recipe']['model']}, {about['train_images']:,} training "
            f"and {about['test_images']:,} test images, {self.members} members an arm."
        )

    def save(self, folder: str | Path) -> None:
        """Write the tables. Those already in the folder stay if they are of the same study."""
        folder, manifest = Path(folder), self.manifest
        if (folder / "manifest.json").exists():
            before = Results.load(folder).manifest
            if all(before[name] == manifest[name] for name in IDENTITY):
                manifest = before | manifest | {"tables": before["tables"] | manifest["tables"]}
            else:
                for table in before["tables"]:
                    (folder / f"{table}.csv").unlink()
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g", lineterminator="\n")
        (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")

    @staticmethod
    def load(folder: str | Path) -> "Results":
        folder = Path(folder)
        try:
            manifest = json.loads((folder / "manifest.json").read_bytes())
            if manifest["format"] > FORMAT:
                raise ValueError(f"they have format {manifest['format']}, which needs a newer bootlib")
            tables = {name: pd.read_csv(folder / f"{name}.csv", dtype={"key": str}) for name in manifest["tables"]}
        except (OSError, ValueError, KeyError) as error:
            raise BootlibError(f"Cannot read the tables in {folder}: {error}. Restore or export them.") from None
        return Results(manifest, tables)


def root() -> Path:
    return Path(os.environ.get("BOOTLIB_RESULTS") or SHIPPED)


def find(dataset: str, scale: str | None = None, table: str = "ensembles") -> Results | None:
    """The data set's results that hold this table, at the given scale or else at the largest there is."""
    for candidate in [inputs.choice("scale", scale, SCALES)] if scale else reversed(SCALES):
        if (root() / candidate / dataset / f"{table}.csv").exists():
            return Results.load(root() / candidate / dataset)
    return None
