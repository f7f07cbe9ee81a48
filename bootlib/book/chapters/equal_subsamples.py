"""A control: claim C9 again, with every arm at the deep ensemble's steps."""

from bootlib.book import claims
from bootlib.book.rules import Evidence
from bootlib.members import DEEP, EQUAL_STEPS, family
from bootlib.results import tables as replication
from bootlib.results.results import Results
from bootlib.results.tables import Rows, Trained
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10",)


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, *EQUAL_STEPS, *family("subsample", "steps"))]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    trained = (Trained(arm, *study.predictions(arm)) for arm in plan.arms)
    made = replication.assemble(replication.score(trained, plan.data.test))
    results = Results(study.manifest(), made)
    differences = results.rows("differences", size=plan.members, against=["deep", "bootstrap"])
    verdicts = []
    for clause in claims.CLAUSES:
        if clause.name.startswith("C9"):
            verdict, row = clause.rule(Evidence(results, "steps"))
            about = {"clause": clause.name, "claim": clause.text, "verdict": verdict}
            verdicts.append(about | row[claims.SHOWN].to_dict())
    return {"equal_subsamples": differences.to_dict("records"), "equal_verdicts": verdicts}
