from bootlib import Arm, Results
from bootlib.book import shipped
from bootlib.results import results


def rerun(worse=0, **recipe):
    """Half of the book's members of two arms, as if from another seed."""
    book = Results.load(results.SHIPPED / "laptop/cifar10")
    members = book.rows("members", Arm(), Arm("bootstrap"), member=range(5))
    manifest = book.manifest | {"seed": 1, "members": 5, "recipe": book.manifest["recipe"] | recipe}
    members = members.assign(accuracy=members.accuracy - worse)
    return Results(manifest, book.tables | {"members": members})


def test_a_rerun_is_matched_by_its_data_and_recipe():
    assert shipped.matching(rerun(precision="bf16")).manifest["scale"] == "laptop"
    assert shipped.matching(rerun(epochs=3.0)) is None


def test_it_agrees_unless_its_members_score_otherwise():
    book = shipped.matching(rerun())
    assert shipped.agreement(rerun(), book).startswith("Your run agrees")
    verdict = shipped.agreement(rerun(worse=0.03), book)
    assert "differs" in verdict and "Accuracy of deep ensemble" in verdict and "NLL" not in verdict
    yours, books = shipped.beside(rerun(), book).axes
    assert (yours.get_title(), books.get_title()) == ("Yours", "The book's")
