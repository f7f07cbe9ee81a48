# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Could something else explain the results?
#
# We have designed five checks on how we read the replication, all for our small studies. So far we
# have run the first and the fourth. Each ± is a 95% interval.

# %% tags=["parameters", "remove-cell"]
dataset = None  # None is the data sets of each check
scale = None  # None is the largest that has tables or, when training, the machine's default
train = False  # train what the store lacks, and draw from the store
members = None  # this and the rest apply only to training
seed = None
device = None
workers = None
precision = None

# %% tags=["hide-input"]
from bootlib import chapters
from bootlib.notebook import Page, estimate, legend, panels, points, span, style

page = Page(dataset, scale, train, members, seed, device, workers, precision)


def rows_of(chapter, table=None):
    """The chapter's table, or None if it has not been run."""
    tables = page.load(chapter, required=False)
    if tables.studies:
        return tables[table or chapter]
    command = f"bootlib study --dataset {chapters.module(chapter).DATASETS[0]} --scale laptop"
    page.text(f"**Not run yet.** `{command} --chapter {chapter}` trains it.")
    return None


def show(rows, **columns):
    """Each row's study, these columns under their headings, and its difference."""
    table = rows[["study", *columns.values()]].set_axis(["Study", *columns], axis=1)
    differences = [
        f"{estimate(row, 100, signed=True)} points"
        if row.metric == "accuracy"
        else estimate(row, signed=True)
        for row in rows.itertuples()
    ]
    page.table(table.assign(Difference=differences))


# %% [markdown]
# ## Is it just longer training?
#
# At [equal epochs](../book/glossary.md#equal-epochs-and-equal-steps), the 0.99 bootstrap takes 4.6
# times the deep ensemble's steps. Here a deep ensemble gets as many. If the steps explain a win,
# the 0.99 bootstrap is not ahead of this longer deep ensemble.

# %% tags=["hide-input"]
if (rows := rows_of("longer")) is not None:
    names = {
        ("bootstrap", "deep"): "0.99 minus the usual deep ensemble",
        ("full", "deep"): "Longer minus the usual deep ensemble",
        ("bootstrap", "longer_deep"): "0.99 minus the longer deep ensemble",
    }
    rows = rows.query("metric == 'accuracy' and against != 'nothing'")
    named = rows.assign(name=[names[row.scheme, row.against] for row in rows.itertuples()])
    show(named, Accuracy="name")

if page.has_findings:
    lead = rows.query("scheme == 'bootstrap' and against == 'deep'").set_index("dataset")
    gain = rows.query("scheme == 'full' and against == 'deep'").set_index("dataset")
    remaining = rows.query("against == 'longer_deep'").set_index("dataset")
    assert (lead.value > 0).all() and (gain.low > 0).all() and (remaining.value < 0).all()
    assert remaining.high["mnist"] < 0 < remaining.high["cifar10"]
    page.text(f"""
        **Yes, for both wins.** The extra steps alone gained the deep ensemble
        {points(gain.loc["cifar10"])} on CIFAR-10, and {points(gain.loc["mnist"])} on MNIST. With
        the same long training, the 0.99 bootstrap was {points(remaining.loc["mnist"])} behind on
        MNIST. On CIFAR-10 it was {points(remaining.loc["cifar10"])} behind, which is no clear
        difference. {page.sources(rows, ["longer"])}
    """)

    replication = page.load("paper", ["cifar10", "mnist"])["differences"]
    before = replication.query(
        "scheme == 'bootstrap' and fraction == 0.99 and budget == 'epochs' and "
        "metric == 'accuracy' and size == 10 and against == 'deep'"
    ).set_index("dataset")
    assert before.value.between(lead.low[before.index], lead.high[before.index]).all()
    page.text(f"""
        For the checks on this page we trained the usual ensembles again, from the same seeds on
        another kind of CPU. The scores differ within their noise, probably because the CPUs round
        differently. In the replication, the 0.99 bootstrap led by {points(before.loc["cifar10"])}
        on CIFAR-10 and {points(before.loc["mnist"])} on MNIST.
    """)

# %% [markdown]
# ## Do repeats matter for the same training time?
#
# [Samples with and without repeats](replacement.ipynb) also differ in their length, and so in their
# steps. Here the rules for claim C9 judge ensembles that all take the same steps.

# %% tags=["hide-input"]
if (rows := rows_of("equal_subsamples", "equal_verdicts")) is not None:
    verdict = {} if page.is_smoke else {"Verdict": "verdict"}
    show(rows, Claim="claim", **verdict)

# %% [markdown]
# ## Are the training settings unfair to the bootstrap?
#
# Ours were chosen for the deep ensemble. Here each ensemble takes the best of the same three
# learning rates and two lengths, by the accuracy of three members on held-out training images. Then
# we subtract the deep ensemble from the classic bootstrap, on the test set.

# %% tags=["hide-input"]
if (rows := rows_of("fair_recipe")) is not None:
    tested = rows.query("stage == 'test'")
    chosen = tested.query("metric == 'accuracy' and against == 'nothing'")
    page.table(chosen[["scheme", "lr", "epochs"]], "The chosen settings")
    show(tested.query("against == 'deep' and metric != 'gap'"), Metric="metric")

# %% [markdown]
# ## Were we unlucky with our training images?
#
# We repeat the classic bootstrap against the deep ensemble on three other subsets, which share no
# image with the book's, numbered 0. The interval of their mean is over the subsets
# alone, and leaves out the luck of the test set, which they share.

# %% tags=["hide-input"]
if (rows := rows_of("subsets")) is not None:
    rows = rows.query("metric == 'accuracy' and against == 'deep'")
    show(rows, Subset="subset")

if page.has_findings:
    each = rows.query("subset != 'mean'")
    assert len(each) == 8 and (each.high < 0).all()
    loss = -100 * each.set_index("dataset").value
    page.text(f"""
        **No.** The classic bootstrap was clearly less accurate on every subset: by
        {span(loss["cifar10"], ".1f")} points on CIFAR-10, and {span(loss["fashion_mnist"], ".1f")}
        on Fashion-MNIST. We have not repeated the other fractions or data sets.
        {page.sources(rows, ["subsets"])}
    """)

# %% [markdown]
# ## Are our networks too overconfident to show the paper's puzzle?
#
# The paper found that on CIFAR-100, [a bagged ensemble's calibration error is lowest at 2
# members](calibration.ipynb). Here one temperature softens all our members, until their calibration
# error (ECE) on the test set is the 0.086 that is published for the paper's kind of network.

# %% tags=["hide-input"]
if (rows := rows_of("softened")) is not None:
    curves = rows.query("metric == 'ece' and against == 'nothing'")
    figure, ((ax,),) = panels(1, 1, height=3.2)
    for fraction, own in curves.groupby("fraction"):
        look = style(fraction)
        ax.plot(own["size"], own.value, **look)
        ax.fill_between(own["size"], own.low, own.high, color=look["color"], alpha=0.15, lw=0)
    ax.set(xlabel="Members", ylabel="ECE", xticks=own["size"])
    legend(figure)
    page.figure(
        figure,
        "5d",
        alt="""A line chart of calibration error against the number of softened members, for both
            ensembles.""",
        caption=f"""Figure 5's first panel again, with every member at a temperature of
            {curves.temperature.iloc[0]:.2f}. Bands are 95% intervals.""",
        rows=curves,
        tables=["softened"],
    )
