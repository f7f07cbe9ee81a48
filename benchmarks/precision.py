"""Does bf16 move the results by more than the seeds do? precision.py DATASET SCALE [MEMBERS]

The same deep-ensemble members are trained at both precisions, and scored on 5,000 held-out
training images.
"""

import sys

import pandas as pd

from bootlib import Arm, Study, metrics

MEASURES = {"accuracy": metrics.accuracy, "nll": metrics.nll, "ece": metrics.ece}


def member_scores(dataset, scale, members, precision):
    study = Study(dataset, scale, members, device="cpu", validation=5000, precision=precision)
    study.train(Arm())
    probs, _ = study.predictions(Arm(), "validation")
    labels = study.data.validation.y
    return pd.DataFrame(
        {name: [score(member, labels) for member in probs] for name, score in MEASURES.items()}
    )


if __name__ == "__main__":
    dataset, scale, *rest = sys.argv[1:]
    members = int(rest[0]) if rest else 4
    fp32 = member_scores(dataset, scale, members, "fp32")
    bf16 = member_scores(dataset, scale, members, "bf16")
    summary = {
        "fp32": fp32.mean(),
        "bf16": bf16.mean(),
        "shift": (bf16 - fp32).mean(),
        "its standard error": (bf16 - fp32).sem(),
        "deviation over seeds": ((fp32.var() + bf16.var()) / 2) ** 0.5,
    }
    print(f"{dataset}, {scale} scale, {members} members")
    print(pd.DataFrame(summary).to_string(float_format="{:.4f}".format))
