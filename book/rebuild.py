"""Train and export every table that the book reads: rebuild.py SCALE OUT DATASET..."""

import sys
from pathlib import Path

from bootlib import BootlibError, Study, chapters


def chapters_of(dataset):
    """The embedded sample stands in for every data set."""
    shown = [
        name
        for name in chapters.NAMES
        if dataset in chapters.module(name).DATASETS or dataset == "fashion_sample"
    ]
    return ["paper", *shown]


if __name__ == "__main__":
    scale, out, *datasets = sys.argv[1:]
    try:
        studies = [Study(dataset, scale) for dataset in datasets]  # missing data stops us first
        for study in studies:
            folder = Path(out) / study.scale / study.data.name
            for chapter in chapters_of(study.data.name):
                chapters.results(study, chapter, train=True).save(folder)
    except BootlibError as error:
        sys.exit(f"{error}\nFor the book: make book SCALE={scale} DATASETS=fashion_sample")
