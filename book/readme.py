"""Rewrite the README's finding from the shipped tables, and copy the first page's figure."""

import base64
import re
from pathlib import Path

import jupytext
import nbclient

from bootlib.book.numbers import estimate
from bootlib.members import CLASSIC
from bootlib.results import comparisons, results

BOOK = Path(__file__).parent
BLOCK = r"(?s)(?<=<!-- finding: make readme -->\n).*(?=<!-- end -->)"


def finding():
    """The first page's answer, in five lines. The book asserts what they say."""

    def loss(dataset):
        study = results.Results.load(results.root() / "converged" / dataset)
        return estimate(comparisons.gains(study, [CLASSIC]).iloc[0], 100)

    lines = [
        "**No: the paper's main finding replicates.** On four image data sets, no bagged ensemble "
        "of ten was clearly more accurate.",
        f"Standard bagging lost {loss('cifar10')} points of accuracy on CIFAR-10, and "
        f"{loss('cifar100')} on CIFAR-100. Samples with up to 99% of the images only closed the "
        "gap.",
        "**Why?** Each bagged network misses a third of the data, and the extra variety repays "
        "only part of that.",
        "**If training stops early,** the loss fades, and larger samples can win because they "
        "train longer.",
        "**So** train every network on all your data.",
    ]
    return "".join(f"- {line}\n" for line in lines)


def headline():
    """As PNG."""
    page = nbclient.execute(jupytext.read(BOOK / "index.md"))
    (cell,) = (cell for cell in page.cells if "headline" in cell.metadata.get("tags", []))
    return base64.b64decode(cell.outputs[0].data["image/png"])


if __name__ == "__main__":
    (BOOK / "headline.png").write_bytes(headline())
    readme = BOOK.parent / "README.md"
    text = re.sub(BLOCK, finding(), readme.read_text(encoding="utf-8"))
    readme.write_text(text, encoding="utf-8")
