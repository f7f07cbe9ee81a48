"""Open a saved estimator. Those of format 1 name our classes as 0.3.0 had them."""

import io
import pickle
from typing import Any

from bootlib.own.tables.table import TableReader
from bootlib.study.ensemble import Ensemble

MODULES = {
    "bootlib.data.schema": "bootlib.own.tables.schema",
    "bootlib.estimators.networks": "bootlib.own.models.networks",
    "bootlib.learners.clones": "bootlib.own.models.clones",
    "bootlib.learners.estimator": "bootlib.own.models.estimator",
    "bootlib.learners.features": "bootlib.own.models.features",
    "bootlib.learners.forms": "bootlib.own.models.forms",
    "bootlib.learners.heads": "bootlib.heads",
    "bootlib.learners.user_model": "bootlib.own.models.user_model",
}
NAMES = {
    ("bootlib.estimators.ensembles", "Clones"): ("bootlib.own.models.estimator", "Clones"),
    ("bootlib.estimators.networks", "_run_module"): ("bootlib.own.models.networks", "run_module"),
    ("bootlib.estimators.networks", "_run_perceptron"): ("bootlib.own.models.mlp", "run"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(*NAMES.get((module, name), (MODULES.get(module, module), name)))


def state(saved: bytes) -> dict[str, Any]:
    found = _Unpickler(io.BytesIO(saved)).load()
    if "_trained" in found:  # format 1
        schema = found.pop("_schema")
        reader = TableReader(schema, found.pop("_categories"))
        found["_ensemble"] = Ensemble(reader, found.pop("_trained"), found.get("classes_", ()))
        found["_is_named"] = schema.is_named
        found["_held_out_errors"] = ()
    return dict.fromkeys(["epochs", "lr", "weight_decay", "n_jobs"]) | found
