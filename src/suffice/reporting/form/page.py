"""Render a form's contents as one HTML page that holds its data, its scripts and its style."""

import base64
import hashlib
import json
import math
from importlib import resources
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from suffice.reporting.summary import Summary
from suffice.support.version import __version__

# They run as one script, in this order.
_SCRIPTS = ("arrays", "networks", "trees", "advisers", "answers", "interview", "words", "page")


def render(contents: Summary) -> str:
    """Fill in the template. The page's policy lets only its own script run, known by its hash."""
    folder = resources.files("suffice.reporting.form") / "templates"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("suffice.reporting.form"),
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
