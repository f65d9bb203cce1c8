"""Render a form as one HTML page, which holds its data and says how far to trust its model."""

import base64
import hashlib
import json
import math
from importlib import resources
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from suffice.auditing.words import chance, metric
from suffice.reporting.subset import guess, writer
from suffice.reporting.summary import Summary, percent
from suffice.support.version import __version__

# They run as one script, in this order.
_SCRIPTS = ("arrays", "networks", "trees", "advisers", "answers", "interview", "words", "page")
NO_SCORE = "No score on held-out rows is recorded for this model at these settings."


def render(contents: Summary) -> str:
    """Fill in the template. The page's policy lets only its own script run, known by its hash."""
    folder = resources.files("suffice.reporting.form") / "templates"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(f"suffice.{name}") for name in ("reporting.form", "reporting")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    data = json.dumps(_as_json(contents), separators=(",", ":"), allow_nan=False)
    return environment.get_template("form.html").render(
        form=contents,
        # With no "<" in it, the user's text cannot end the element that holds it.
        data=Markup(data.replace("<", "\\u003c")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def _as_json(value: Any) -> Any:
    """Tag arrays and the numbers that JSON lacks, for ``revive`` in ``templates/arrays.js``."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f":
            most = int(abs(value.astype(int)).max(initial=0))
            value = value.astype(np.min_scalar_type(-most - 1))
        stored = value.astype(value.dtype.newbyteorder("<")).tobytes()
        return {"dtype": value.dtype.name, "base64": base64.b64encode(stored).decode()}
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    is_special = isinstance(value, float) and not math.isfinite(value)
    return {"special": json.dumps(value)} if is_special else value


def held_out_score(figures: Summary | None, positive: str | None) -> str:
    """State the figures that ``evaluate`` recorded. ``positive`` is that class's label."""
    if figures is None or figures["score"] is None:
        return NO_SCORE
    low, high = figures["interval"]
    is_loss, write = figures.get("is_loss"), writer(figures)
    scale = f"{guess(figures)} is a guess and {0 if is_loss else 1} is perfect"
    # Older model files say so only in the protocol.
    of_method = figures.get("of_method", "cross-validation" in figures["protocol"])
    sentences = [
        f"{'The method that made this model' if of_method else 'This model'} scored "
        f"{metric(figures)} {write(figures['score'])} (95% interval {write(low)} to "
        f"{write(high)}), where {scale}."
    ]
    if low is not None and (high >= chance(figures) if is_loss else low <= chance(figures)):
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


def scales_score(figures: Summary | None) -> str:
    """State how well a short questionnaire followed its full scales."""
    if figures is None:
        return NO_SCORE
    return f"{figures['finding']} The figures are from {figures['protocol']}."


def guarantee(model: Any) -> str | None:
    """State the guarantee that holds on a page, which has no ``model=`` to refer rows to."""
    found = getattr(model, "guarantee_", None)
    return found and str(found.lacking_model())
