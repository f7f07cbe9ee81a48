"""The learner that trains a plan's members. Each is imported only when it is needed."""

from bootlib.jobs.plan import Plan
from bootlib.learners import choice
from bootlib.learners.interface import Learner


def of(plan: Plan, device: str) -> Learner:
    model = plan.model
    if plan.recipe.is_estimator:
        from bootlib.learners.estimator import Estimators

        estimator = model.estimator
        if estimator is None:
            estimator = choice.estimator_from(model.name, model.source)
        return Estimators(plan.data, model.name, estimator)
    if plan.recipe.is_mlp:
        from bootlib.learners.mlp import Perceptrons

        return Perceptrons(plan.data, plan.recipe, device)
    from bootlib.train import Trainer

    return Trainer(plan.data, plan.recipe, device, source=model.source)
