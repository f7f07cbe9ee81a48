"""The learner that trains a plan's members. Each is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import replace

from bootlib.jobs.plan import Plan
from bootlib.learners import choice
from bootlib.learners.interface import Learner


def of(plan: Plan, device: str, tell: Callable[[str], None] = lambda message: None) -> Learner:
    """`tell` hears what the user should know of an estimator's inputs."""
    if plan.recipe.is_estimator:
        return _estimators(plan, tell)
    if plan.recipe.is_mlp:
        from bootlib.learners.mlp import Perceptrons

        return Perceptrons(plan.data, plan.recipe, device)
    from bootlib.train import Trainer

    return Trainer(plan.data, plan.recipe, device, source=plan.model.source)


def _estimators(plan: Plan, tell: Callable[[str], None]) -> Learner:
    from bootlib.learners.estimator import Estimators

    model, data = plan.model, plan.data
    if model.estimator is None:
        model = replace(model, estimator=choice.estimator_from(model.name, model.source))
    return Estimators(data, model.name, model.estimator, tell)
