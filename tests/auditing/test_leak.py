import numpy as np
import pytest
from scipy.special import expit, log_softmax

from suffice.auditing.leak import leak_by_row
from suffice.labelled.rows import Rows


def meter(n_features, evaluator_odds, detector_odds, y, monkeypatch):
    """Read the leak, given the log odds of the second class from each network."""
    monkeypatch.setattr("suffice.auditing.leak.compiled_outputs", lambda network, *_: network)
    evaluator, detector = (np.c_[0 * odds, odds] for odds in (evaluator_odds, detector_odds))
    masks = np.zeros((len(y), n_features), bool)
    rows = Rows(masks, masks, np.eye(2)[y], y, np.ones(len(y)))
    units = np.arange(len(y))
    return leak_by_row(log_softmax(evaluator, axis=1), detector, rows, masks, units).mean()


def test_on_many_features_an_unsure_evaluator_reads_as_no_leak_but_a_code_does(monkeypatch):
    rng = np.random.default_rng(0)
    shown, coded = rng.normal(0, 2, (2, 50_000))
    honest, leaky = (rng.binomial(1, expit(odds)) for odds in (shown, shown + coded))
    unsure = 0.85 * shown, shown, honest, monkeypatch
    assert meter(11, *unsure) > 0.002
    assert meter(300, *unsure) < 0.0003
    code = shown, coded, leaky, monkeypatch
    assert meter(300, *code) == pytest.approx(meter(11, *code))
    assert meter(300, *code) > 0.1
