"""Rewrite the README's finding from the shipped tables, and copy the first page's figure."""

import base64
import re
from pathlib import Path

import jupytext
import nbclient

from bootlib.analysis import results
from bootlib.members import CLASSIC, Arm
from bootlib.notebook import only
from bootlib.report import comparisons

BOOK = Path(__file__).parent
BLOCK = r"(?s)(?<=<!-- finding: make readme -->\n).*(?=<!-- end -->)"


def finding():
    """The first page's answer, in five lines. That page asserts what they say."""
    small = results.find("cifar10", "laptop")
    full = results.find("cifar10", "full")
    small_loss, full_loss = (
        -100 * comparisons.gains(study, [CLASSIC]).value[0] for study in (small, full)
    )
    trained_long = only(
        full["passes"], "epochs == 37 and metric == 'accuracy' and against == 'deep'"
    )
    hundred = results.find("cifar100", "full")
    arms = [Arm("bootstrap", 0.7), Arm("bootstrap", 0.99)]
    leads = 100 * comparisons.gains(hundred, arms).value
    longer = [comparisons.step_ratio(hundred, arm) for arm in arms]
    lines = [
        "**No.** With the same training time, bagging was never clearly more accurate in our seven "
        "image studies.",
        f"It lost {small_loss:.1f} points of accuracy on a tenth of CIFAR-10. On all of it, with "
        f"another network, it lost {full_loss:.1f}, which is within the noise, and a clear "
        f"{-100 * trained_long.value:.1f} when both ensembles trained longer.",
        "Larger samples did win when they alone trained longer. On all of CIFAR-100, they won by "
        f"{leads.min():.1f} points with {longer[0]:.1f} times the training, and by "
        f"{leads.max():.1f} with {longer[1]:.1f} times.",
        "**Why?** Each bagged network misses a third of the data, and resampling adds too little "
        "variety to repay that.",
        "**So** train every network on all your data. Where bagging helped, on small tables and "
        "with pretrained models, tuning on held-out data was about as accurate, or more.",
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
