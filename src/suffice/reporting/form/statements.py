"""What a form says about how far its model can be trusted."""

from typing import Any

from suffice.auditing.words import chance, figure, metric
from suffice.reporting.summary import Summary, percent

NO_SCORE = "No score on held-out rows is recorded for this model at these settings."


def held_out_score(figures: Summary | None, positive: str | None) -> str:
    """State the figures that ``evaluate`` recorded. ``positive`` is that class's label."""
    if figures is None or figures["score"] is None:
        return NO_SCORE
    low, high = figures["interval"]
    scale = f"{chance(figures):g} is a guess and 1 is perfect"
    # Older model files say so only in the protocol.
    of_method = figures.get("of_method", "cross-validation" in figures["protocol"])
    sentences = [
        f"{'The method that made this model' if of_method else 'This model'} scored "
        f"{metric(figures)} {figure(figures['score'])} (95% interval {figure(low)} to "
        f"{figure(high)}), where {scale}."
    ]
    if low is not None and low <= chance(figures):
        sentences.append("That is not clearly better than a guess.")
    if figures["accuracy"] is not None:
        whose = "the method’s" if of_method else "its"
        right = "agreed with the original model" if figures["about"] == "model" else "were right"
        sentences.append(f"{percent(figures['accuracy'])} of {whose} decisions {right}.")
    if figures["sensitivity"] is not None:
        sentences.append(
            f"For “{positive}”, {'the method’s ' * of_method}sensitivity was "
            f"{percent(figures['sensitivity'])} and specificity {percent(figures['specificity'])}."
        )
    referred = ", and referred cases decided by the original model" * figures["referred_to_model"]
    answered = f"with an answer to each question asked{referred}"
    source = f"The figures are from {figures['protocol']}, {answered}."
    return " ".join([*sentences, source])


def guarantee(model: Any) -> str | None:
    """State the guarantee that holds on a page, which has no ``model=`` to refer rows to."""
    found = getattr(model, "guarantee_", None)
    return found and str(found.lacking_model())
