"""What resampling adds to the members' diversity and to their loss, for networks and for trees."""

import joblib
import numpy as np

from bootlib.members import DEEP, EQUAL_STEPS, Arm, Member
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10", "fashion_mnist")
SHARED_DEEP = Arm(shared_init=True)
SHARED_CLASSIC = Arm("bootstrap", shared_init=True)


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, *EQUAL_STEPS, SHARED_DEEP, SHARED_CLASSIC)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    labels, units = plan.data.test.y, plan.data.test.units
    networks = {arm: decompose(arm, plan.predictions(arm), labels, units) for arm in plan.arms}
    rows = compare.rows(networks, learner="network")
    for learner, randomised in (("tree", False), ("random tree", True)):
        trees = {}
        for arm in (DEEP, *EQUAL_STEPS):
            trees[arm] = decompose(arm, _tree_predictions(plan, arm, randomised), labels, units)
        rows += compare.rows(trees, learner=learner)
    return {"diversity": rows}


def decompose(
    arm: object, probs: np.ndarray, labels: np.ndarray, units: np.ndarray | None = None
) -> compare.Estimates:
    """The ensemble's Brier score is exactly its members' mean minus their diversity."""
    ensemble = compare.estimates(arm, probs, labels, units=units)
    member = compare.estimates(arm, probs, labels, size=1, units=units)
    votes = np.eye(probs.shape[2])[probs.argmax(2)]
    pair = compare.estimates(arm, votes, labels, _disagreement_terms, size=2, units=units)
    return {
        "accuracy": ensemble["accuracy"],
        "brier": ensemble["brier"],
        "member_brier": member["brier"],
        "diversity": member["brier"] - ensemble["brier"],
        "disagreement": pair["disagreement"],
    }


def _disagreement_terms(mean_vote: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    differ = mean_vote.max(1) < 1  # two votes that differ average to 0.5
    return {"disagreement": differ.astype(float)}


def _tree_predictions(plan: Plan, arm: Arm, randomised: bool) -> np.ndarray:
    """Unpruned trees on the networks' own samples. A random one tries √features at each split."""
    from sklearn.tree import DecisionTreeClassifier

    train, test = plan.data.train, plan.data.test

    def predict(member: Member) -> np.ndarray:
        # scikit-learn breaks ties at random, so trees with no randomness of their own share a seed.
        tree = DecisionTreeClassifier(random_state=0)
        if randomised:
            tree.set_params(max_features="sqrt", random_state=member.stream("init") % 2**32)
        tree.fit(_features(train.x), train.y, sample_weight=member.sample().counts(member.n))
        return tree.predict_proba(_features(test.x))

    parallel = joblib.Parallel(-1, prefer="threads")
    return np.array(parallel(map(joblib.delayed(predict), plan.members_of(arm))))


def _features(images: np.ndarray) -> np.ndarray:
    """Every other pixel, since a tree's time grows with their number."""
    return images[:, ::2, ::2].reshape(len(images), -1)
