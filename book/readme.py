"""Rewrite the README's finding, and redraw its figure, from the shipped tables."""

import re
from pathlib import Path

from bootlib import figures
from bootlib.analysis import results
from bootlib.data import catalogue
from bootlib.report import prose

BOOK = Path(__file__).parent
BLOCK = r"(?s)(?<=<!-- finding: make readme -->\n).*(?=<!-- end -->)"
ABOUT = [each for name in catalogue.PAPER for each in results.shown(name)]
FINDING = "".join(
    f"- {sentence}\n" for sentence in [*prose.finding(ABOUT), prose.central_claim(ABOUT)]
)
FINDING += f"\n{prose.scope(ABOUT)}\n"

if __name__ == "__main__":
    readme = BOOK.parent / "README.md"
    text = re.sub(BLOCK, FINDING, readme.read_text(encoding="utf-8"))
    readme.write_text(text, encoding="utf-8")
    figures.headline(ABOUT, "make readme").savefig(BOOK / "headline.png")
