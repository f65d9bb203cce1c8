"""Keep a model's held-out figures with it, for as long as they describe it."""

from typing import Any

from suffice.reporting.summary import Summary, jsonable

# A change to any of these can change a fitted model's predictions without a refit.
_SETTINGS = ("budget", "budget_", "decision_threshold", "band", "max_features", "max_leaves")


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
        "accuracy": decisions.get("accuracy"),
        **{key: rates.get(key) for key in ("sensitivity", "specificity")},
        # Where the fit is repeated on parts of the rows, no figure is this very model's.
        "of_method": summary["folds"] > 1 or bool(summary.get("repeated")),
        "referred_to_model": bool(guarantee and guarantee.referred and model.model is not None),
        "settings": _settings(model),
    }


def recorded_figures(model: Any) -> Summary | None:
    """Return the recorded figures, unless they were measured at another budget or threshold."""
    figures = getattr(model, "held_out_figures_", None)
    return figures if figures and figures["settings"] == _settings(model) else None


def _settings(model: Any) -> Summary:
    return jsonable({name: getattr(model, name, None) for name in _SETTINGS})
