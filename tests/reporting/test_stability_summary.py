"""The summary of a stability result is strict JSON, and prints users' names as they are."""

import json

import numpy as np
import pandas as pd

from suffice import ColumnSelector, report, stability
from suffice.reporting.document import document_of
from suffice.reporting.select.stability import summarize
from suffice.reporting.terminal import print_document


def test_summary_survives_json_and_ends_in_plain_words(capsys):
    rng = np.random.default_rng(0)
    source = rng.normal(size=(200, 1))
    echoes = source + rng.normal(size=(200, 5))
    X = pd.DataFrame(np.c_[source, source, echoes], columns=["[red]", "<b>", *"vwxyz"])
    result = stability(ColumnSelector(1), X, n_resamples=4, n_left_out=1)
    summary = json.loads(json.dumps(summarize(result), allow_nan=False))
    assert summary["frequency"] == {"[red]": 1}
    assert summary["span"] is None
    print_document(document_of(report(result).summary))
    printed = capsys.readouterr().out
    assert "Interchangeable: '[red]' with '<b>'." in printed
    assert all(line in printed for line in result.conclusions())
