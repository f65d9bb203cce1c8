"""What ``evaluate`` returns, and the held-out figures that its model keeps."""

from dataclasses import dataclass
from typing import Any

from suffice.reporting.document import document_of
from suffice.reporting.summary import Summary, jsonable
from suffice.support.display import Displayed

_LISTED_EXAMPLES = 5
# Nine in ten normal errors lie within this many standard deviations.
_NORMAL_90 = 1.645
# A change to any of these can change a fitted model's predictions without a refit.
_SETTINGS = ("budget", "budget_", "decision_threshold", "band", "max_features", "max_leaves")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Displayed):
    """A fitted estimator with its held-out figures. ``suffice.report`` makes a page of it.

    Attributes
    ----------
    model : estimator
        The fitted copy of the estimator that was given.
    tables : dict of frames
        Each table of the output by name, such as "features", "curve", "rivals" and "subgroups".
    details : dict
        Everything that the report shows, as plain values.
    held_out : array of int, or None
        For an explainer, the positions of the rows of X that ``model`` was not fitted on. It
        is empty with ``test``, and if there were so few rows that the figures were cross-validated.
    """

    model: Any
    details: Summary
    held_out: Any = None
    _like: Any = None

    @property
    def summary(self) -> Summary:
        """The dict that ``--json`` prints: ``details``, with only a few explained rows."""
        if "examples" not in self.details:
            return self.details
        rows = self.details["examples"][:_LISTED_EXAMPLES]
        return self.details | {"examples": [row | {"pixels": None} for row in rows]}

    def __repr__(self) -> str:
        document = document_of(self.details)
        lines = [document.lead, document.finding, document.basis, *document.cautions]
        return "\n".join([*filter(None, lines), f"tables: {', '.join(document.tables)}"])


def record_figures(model: Any, summary: Summary) -> None:
    """Set ``held_out_figures_``, which a model file keeps and a refit deletes."""
    # An explainer's plain "score" is an independent evaluator's, and not that of its predictions.
    own = "prediction_" if "prediction_score" in summary else ""
    decisions, guarantee = summary["decisions"] or {}, getattr(model, "guarantee_", None)
    rates = {} if summary["positive"] is None else decisions
    model.held_out_figures_ = {
        "score": summary[f"{own}score"],
        "interval": summary["prediction_interval" if own else "score_interval"],
        **{key: summary[key] for key in ("metric", "about", "protocol")},
        **{key: summary.get(key) for key in ("metric_name", "chance", "is_loss", "margin")},
        "accuracy": decisions.get("accuracy"),
        **{key: rates.get(key) for key in ("sensitivity", "specificity")},
        # Where the fit is repeated on parts of the rows, no figure is this very model's.
        "of_method": summary["folds"] > 1 or bool(summary.get("repeated")),
        "referred_to_model": bool(guarantee and guarantee.referred and model.model is not None),
        "settings": _settings(model),
    }


def record_scale_figures(panel: Any, summary: Summary) -> None:
    """Do the same for a short questionnaire. The errors of a sum of items are close to normal."""
    shares = (target["explained"] for target in summary["targets"])
    deviations = (scale["full_deviation"] for scale in summary["questionnaire"]["scales"])
    panel.held_out_figures_ = {
        "finding": summary["finding"],
        "protocol": summary["protocol"],
        "margins": [
            None if share is None or spread is None else _NORMAL_90 * spread * (1 - share) ** 0.5
            for share, spread in zip(shares, deviations, strict=True)
        ],
        "settings": _settings(panel),
    }


def recorded_figures(model: Any) -> Summary | None:
    """Return the recorded figures, unless they were measured at another budget or threshold."""
    figures = getattr(model, "held_out_figures_", None)
    return figures if figures and figures["settings"] == _settings(model) else None


def _settings(model: Any) -> Summary:
    return jsonable({name: getattr(model, name, None) for name in _SETTINGS})
