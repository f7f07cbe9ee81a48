"""100 small bagged networks: bootlib against scikit-learn's BaggingRegressor(MLPRegressor).

Both train two hidden layers of 64 on 927 rows of 8 features, with Adam, batch 32 and 40 epochs,
and then predict 1,000 test rows. Worker processes are started, and have done their imports,
before the clock runs. EnsembleRegressor's time includes encoding the table and the out-of-bag
errors, and a study's includes writing every member to its store.
"""

import argparse
import os
import tempfile
import time
import warnings

import joblib
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from bootlib import Arm, Study
from bootlib.own.estimators import EnsembleRegressor
from bootlib.study import hardware, settings, worker
from bootlib.study.plan import Job

ROWS, EPOCHS, BATCH = 927, int(settings.TABLE.epochs), settings.TABLE.batch_size
CLASSIC = Arm("bootstrap")
MACHINE = hardware.choose("cpu")
X, Y = make_friedman1(ROWS + 1000, n_features=8, noise=1, random_state=0)


def estimator(members):
    ensemble = EnsembleRegressor("mlp-64-64", "bootstrap", members=members)
    ensemble.fit(X[:ROWS], Y[:ROWS])
    return root_mean_squared_error(Y[ROWS:], ensemble.predict(X[ROWS:]))


def study(members):
    arrays = {"x_train": X[:ROWS], "y_train": Y[:ROWS], "x_test": X[ROWS:], "y_test": Y[ROWS:]}
    with tempfile.TemporaryDirectory() as root:
        plan = Study(arrays, "laptop", members, model="mlp-64-64", store=root).plan(CLASSIC)
        plan.store.prepare()
        serve = joblib.delayed(worker.serve)([Job(plan, plan.all_members())], MACHINE, ignore)
        joblib.Parallel(MACHINE.workers)([serve] * MACHINE.workers)
        return root_mean_squared_error(plan.data.test.y, plan.predictions(CLASSIC).mean(0))


def ignore(event):
    pass


def theirs(members, jobs, lr):
    x = StandardScaler().fit(X[:ROWS]).transform(X)
    mean, deviation = Y[:ROWS].mean(), Y[:ROWS].std()
    network = MLPRegressor(
        hidden_layer_sizes=(64, 64),
        alpha=0,
        batch_size=BATCH,
        learning_rate_init=lr,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,  # so that it takes every step
    )
    bagging = BaggingRegressor(network, members, n_jobs=jobs, random_state=0)
    bagging.fit(x[:ROWS], (Y[:ROWS] - mean) / deviation)
    return root_mean_squared_error(Y[ROWS:], bagging.predict(x[ROWS:]) * deviation + mean)


def timed(train, members, *settings):
    for _ in range(2):  # until every process has started, and has trained something
        train(4 * MACHINE.workers, *settings)
    started = time.perf_counter()
    error = train(members, *settings)
    return time.perf_counter() - started, error


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100)
    members = parser.parse_args().members
    warnings.simplefilter("ignore", ConvergenceWarning)
    os.environ.update(hardware.ALLOCATOR)  # as bootlib's workers have it; here both sides do

    ours = {}
    for name, train in {"EnsembleRegressor": estimator, f"a study, {MACHINE}": study}.items():
        ours[name], error = timed(train, members)
        print(f"{name}: {ours[name]:.2f} s, RMSE {error:.3f}")
    # Its default rate, and our peak rate, which it would hold throughout.
    trials = [(1, 0.001), (MACHINE.workers, 0.001), (MACHINE.workers, 0.01)]
    times = []
    for jobs, lr in dict.fromkeys(trials):
        taken, error = timed(theirs, members, jobs, lr)
        print(f"scikit-learn, n_jobs {jobs}, lr {lr:g}: {taken:.2f} s, RMSE {error:.3f}")
        times.append(taken)
    for name, seconds in ours.items():
        print(f"{name}: {min(times) / seconds:.1f} times as quick")
