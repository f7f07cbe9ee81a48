"""The public name of the report, which joins its answer to the verdicts on the paper's claims."""

from pathlib import Path

from bootlib.results.results import Results


def write(results: Results, folder: str | Path, metric: str | None = None) -> Path:
    """Write a self-contained HTML report, with its figures and tables beside it.

    Parameters
    ----------
    results : Results
        From :meth:`bootlib.Study.run`.
    folder : str or Path
        Gets ``index.html``, ``figures/`` as PDF and PNG, and ``tables/`` as CSV. An earlier
        report there is replaced. If any other file is in the way, nothing is written.
    metric : str, optional
        What decides the answer. For classes: ``accuracy`` (the default), ``nll``, ``brier`` or,
        for two classes, ``auc``. For numbers: ``rmse`` (the default) or, if the members predict a
        variance, ``nll`` or ``crps``.

    Returns
    -------
    Path
        That of ``index.html``.

    Examples
    --------
    >>> write(Results.load("book/results/laptop/mnist"), scratch / "report").name
    'index.html'
    """
    from bootlib.book import verdict_table
    from bootlib.own.report import page  # matplotlib is slow to import

    return page.write(results, Path(folder).expanduser(), metric, verdict_table.of_one_study)
