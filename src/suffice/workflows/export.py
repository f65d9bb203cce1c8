"""``export``: write a model as a form that runs in a browser."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from suffice.explanation.flowchart.estimator import Flowchart
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.reporting.form.contents import contents
from suffice.reporting.form.page import render
from suffice.selection.column_selector import ColumnSelector
from suffice.supervised.selector import SupervisedSelector
from suffice.support.atomic import FORM, replacing
from suffice.support.errors import InputError
from suffice.workflows.apply import load_model
from suffice.workflows.result import recorded_figures


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    wording: Any = None,
    title: str | None = None,
    budget: float | None = None,
    currency: str | None = None,
) -> None:
    """Write one offline page that asks for a row's values and shows the model's prediction.

    The page asks what ``next_feature`` would. It states the held-out score of a model that came
    from ``suffice.evaluate``, and the guarantee of one that has a guarantee.

    Parameters
    ----------
    model : estimator, or the path of a saved one
        A fitted ``SequentialExplainer`` of a table, ``Flowchart`` or ``SupervisedSelector``. A
        ``ColumnSelector`` with a scoring key gives a short questionnaire, which reports its scores.
    path : str or path
        The HTML file to write.
    wording : dict, or the path of a file, optional
        For any column, group or target: its question, or a dict with any of ``wording``, ``unit``
        and ``values``, which maps each value to its label.
    title : str, optional
        The page's heading. By default, the wording of the target.
    budget : float, optional
        Another budget, for an explainer. The score and the guarantee then no longer apply.
    currency : str, optional
        For costs: a code such as "EUR", or a sign to write before them.

    Notes
    -----
    A wording file's columns are known by their headings:

    - The question is ``question``, ``wording``, ``reason``, ``text``, ``description``, ``item`` or
      ``label``. With no header, it is the second cell.
    - The unit is ``unit`` or ``units``. It is only displayed, so give the one used in fitting.
    - The labels of values are ``values``, ``value labels``, ``labels``, ``choices`` or ``answers``.
      Separate them with ``;`` or ``|``. The choices appear in this order.

    Lines about other names are ignored, so an existing data dictionary often works unchanged. A
    notice lists the questions that are left without wording, which shows up a misspelt name. You
    can also take the wording and value labels from an SPSS, Stata or SAS file, as in
    ``--wording survey.sav``. If a label is for a value that the model does not know, such as
    ``9=Refused``, you get a notice and the form has no button for it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import suffice
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "form.html"
    >>> petal = {"wording": "How wide is the petal?", "unit": "cm"}
    >>> suffice.export(suffice.Flowchart().fit(X, y), path, wording={"petal width (cm)": petal})
    >>> path.stat().st_size < 100_000
    True
    """
    model = load_model(model)
    _check_exportable(model)
    model = load_model(model, budget)
    if currency is not None and (model.costs is None or isinstance(model, ColumnSelector)):
        raise InputError("This form shows no costs, so leave out --currency (currency=).")
    page = render(contents(model, recorded_figures(model), wording, title, currency))
    with replacing(path, FORM) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _check_exportable(model: Any) -> None:
    held = f"is of type {type(model).__name__}"
    if isinstance(model, ColumnSelector):
        check_is_fitted(model)
        if model.targets_.kind == "scores":
            return
        held = "is a panel with no scoring key"
    if isinstance(model, SequentialExplainer | Flowchart | SupervisedSelector):
        check_is_fitted(model)
        held = "explains images"
        if isinstance(model, SupervisedSelector) and model.target_.task == "survival":
            held = "gives a risk and no chance, as it has no --horizon"
        elif isinstance(model, SupervisedSelector) and len(model.target_.each) > 1:
            held = "has several targets"
        elif isinstance(model, SupervisedSelector) and not model.mixes_:
            held = "has none of suffice's predictors"
        elif hasattr(model, "schema_"):
            return
    raise InputError(
        "A form needs a sequential explainer of a table, a flow chart, or columns selected for a "
        f"target or a key, and this model {held}. Make one with suffice explain or suffice select, "
        "with --target NAME or --key FILE, and --save MODEL."
    )
