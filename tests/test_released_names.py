"""What a release's manual shows keeps working. Add to these lists at each release."""

import inspect
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

import suffice
from suffice import baselines, datasets, plots
from suffice.cli.app import COMMANDS, run
from suffice.storage.classes import FORMS

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

NAMES = """
AEFS AgnoSS AuditResult AutoencoderSelector BaseX CAE ColumnSelector CoreRows EvalX Evaluation
Explanation Flowchart Guarantee INVASE InfFS InputError L2X LS LaplacianScore MCFS NDFS Notice
PFA RealX SPEC SequentialExplainer StabilityResult SupervisedSelector Synthetic TrainingError
UDFS apply audit budget_curve calibration chosen_pixels collect_notices errors_by_rows evaluate
export feature_use leak load make_synthetic prediction_path read_images read_table
rebuilt_images report reveal_tree save score_curve score_panel scores select_genes
selection_frequency selection_rates shown_patches site_map stability variance_curve
worst_rebuilt
"""
METHODS = """
decision_report estimate explain fit get_feature_names_out next_feature partial_fit predict
predict_proba reason_codes rebuild_weights reconstruct score select to_text transform
with_budget
"""
ARGUMENTS = """
ax batch_key batches confidence costs decision_threshold decoder exclude feature_groups groups
id_column ignore image_shape include keep key_added label_key layer max_cost max_disagreement
method min_alpha min_coverage min_detection missing model network patch_size prerequisites
quotas random_state rebuild sample_weight scale sensitivity task test text time tolerance
use_raw
"""
ATTRIBUTES = """
classes_ curve_ decision_threshold_ feature_names_in_ features_ full_score_ guarantee_
held_out_figures_ nodes_ order_ reasons_ schema_ selected_ substitutes_
"""
FLAGS = """
--all-rows --annotate --array --batch --budget --by --categorical --compare --confidence
--coordinates --cost --day-first --decimal --encoding --exclude --explained --fill --group
--grow --header --id --ignore --image-shape --image-size --include --intervals --item-range
--json --keep --key --key-added --known --layer --least --levels --masks --max-cost
--max-disagreement --max-leaves --method --min-alpha --min-coverage --min-detection --missing
--model-outputs --month-first --most --no-header --no-rebuild --no-scale --no-stream --outside
--patch-size --penalty --positive --prerequisite --raw --reasons --rebuild --report --save
--scale --scheduler --score --sensitivity --separator --set --sheet --skip-footer --skip-lines
--split-by --stability --stream --target --test --text --threshold --time --title --tolerance
--top --top-k --weight --weights --wording
"""
EXPLAIN_KEYS = """
about advantage_interval agreement as_good asked_sensitivity budget budget_rule cannot_leak
chart columns cost_interval curve curve_full_score curve_source decisions decisions_finding
examples explained_rows fits fits_finding fixed_cost fixed_finding fixed_log_loss fixed_score
fixed_varies flowchart_advantage_interval flowchart_cost flowchart_finding flowchart_interval
flowchart_leaves flowchart_score folds full_cost full_score guarantee image in_order leak
leak_finding leak_interval log_loss mean_cost mean_features method metric moved_masks paths
penalty positive prediction_interval prediction_score protocol random_cost random_score rows
rows_source score scored_rows subgroups target task unit usage verdict weighted
"""
TARGET_KEYS = """
accuracy columns compared cost curve decisions features folds k kind mean_error metric positive
repeated rows runners_up score score_interval scored_rows selected size_rule subgroups target
task verdict
"""
PANEL_KEYS = """
advantage advantage_interval all_explained choice columns curve explained explained_unchosen
features genes k nothing_to_rebuild pca_explained periods protocol questionnaire
random_explained random_spread random_unchosen rebuilt rows selected sensors size_rule stability
suggested_k targets variance_finding verdict
"""
PUBLIC = {
    name: getattr(module, name)
    for module in (suffice, baselines, datasets, plots)
    for name in module.__all__
}
MEMBERS = {
    (name, member): value
    for name, owner in PUBLIC.items()
    if inspect.isclass(owner)
    for member, value in inspect.getmembers_static(owner)
    if not member.startswith("_")
}


def absent(released, found):
    return sorted(set(released.split()) - set(found))


def test_the_names_and_methods_exist():
    assert absent(NAMES, PUBLIC) == []
    assert absent(METHODS, (member for _, member in MEMBERS)) == []


def test_the_arguments_exist():
    functions = filter(inspect.isfunction, [*PUBLIC.values(), *MEMBERS.values()])
    found = [name for function in functions for name in inspect.signature(function).parameters]
    found += [field.name for cls in filter(is_dataclass, PUBLIC.values()) for field in fields(cls)]
    assert absent(ARGUMENTS, found) == []


def test_the_fitted_attributes_exist():
    stored = [name for form in FORMS.values() for name in form.attributes]
    assert absent(ATTRIBUTES, [*stored, *(member for _, member in MEMBERS)]) == []


def test_the_flags_exist(capsys, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 250)
    for command in COMMANDS:
        assert run([command, "--help"]) == 0
    assert absent(FLAGS, capsys.readouterr().out.split()) == []


@pytest.mark.brief_fits
@pytest.mark.parametrize(
    ("estimator", "keys"),
    [
        (suffice.SequentialExplainer(2, effort=0.01), EXPLAIN_KEYS),
        (suffice.SupervisedSelector(1), TARGET_KEYS),
        (suffice.ColumnSelector(2), PANEL_KEYS),
    ],
    ids=["explain", "target", "panel"],
)
def test_the_keys_of_a_summary_exist(estimator, keys):
    X = np.random.default_rng(0).normal(size=(120, 4))
    y = None if keys is PANEL_KEYS else X[:, 0] + X[:, 1] > 0
    found = suffice.evaluate(
        estimator, X[:80], y if y is None else y[:80], test=(X[80:], y if y is None else y[80:])
    )
    assert absent(keys, found.summary) == []
