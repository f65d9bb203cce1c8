"""The only classes that a model file can name, and what each of them saves.

The stored names of classes and fields are part of the format, and stay when Python's names
change. ``stored=attribute`` is a field whose attribute has another name, and ``name?`` is one
that a model may lack. An estimator's fields are its arguments and its fitted attributes.

The tests fail if a class differs from its ``Form``. When a class changes:

- if it moves or is renamed, change its location and keep its stored name;
- if it gains an argument, a field or a fitted attribute, give older files a value for that in
  ``migrations.py``;
- if a field goes or changes its meaning, convert it there.

Once a version is released, do not change its step or its files in ``tests/storage/``. Put further
changes in a new entry of ``STEPS``, which raises the version, and write a new folder with
``tests/storage/write_fixtures.py``.

Saved weights also depend on the code that applies them, such as the forward passes and the scaling
of values. Its constants are marked "Part of the model format". To change one, make it a stored
field, and give older files the old value in the migration.
"""

import importlib

from suffice.data.column import SetAside


class Form:
    """Where a class is, and its fields. ``enums`` names the type of those stored as text."""

    def __init__(self, place: str, *fields: str, **enums: type) -> None:
        self.place, self.enums = f"suffice.{place}", enums
        words = " ".join(fields).split()
        names = [word.removesuffix("?").split("=") for word in words]
        self.attributes = {name[0]: name[-1] for name in names}
        self.required = {word.split("=")[0] for word in words if not word.endswith("?")}

    def imported(self) -> type:
        """Import the class. That waits until a file names it, so a panel loads without JAX."""
        module, name = self.place.split(":")
        return getattr(importlib.import_module(module), name)


_ESTIMATOR = "ignore keep categorical missing random_state n_features_in_ feature_names_in_?"
_SELECTOR = f"{_ESTIMATOR} k scale schema_ parts_ mean_ order_ selected_ _sklearn_output_config?"
_PANEL = f"""{_SELECTOR} targets_ ridge_ stand_in_ correlation_ n_samples_seen_ training_score_
    source_?"""
_RANKING = f"{_PANEL} scale_ scores_"
_TRAINED = f"{_RANKING} steps batch_size learning_rate"
_GRAPH = f"{_RANKING} n_neighbors n_clusters"
_SETTINGS = f"""{_ESTIMATOR} task positive decision_threshold horizon model feature_groups text
    image_shape patch_size encoder? network effort space_ outcome_ task_ about_=target_source_
    features_ classes_? schema_? model_threshold_?"""
_MASKED = f"{_SETTINGS} predictor_"
_CONSTRAINTS = """budget costs include exclude terms_=constraints_ budget_ quantiles_? one_hot_?
    held_out_figures_? _sklearn_output_config?"""
_EXPLAINER = f"{_MASKED} {_CONSTRAINTS} penalty_ threshold_"
_ONE_PASS = f"{_EXPLAINER} penalty selector_"

FORMS = {
    # Estimators
    "ColumnSelector": Form(
        "selection.column_selector:ColumnSelector",
        f"{_PANEL} explained include exclude rebuild feature_groups quotas costs max_cost",
        "item_range min_detection min_coverage min_alpha swaps error_variance_?",
        "reasons_ error_curve_ n_useful_ tally_=accumulator_? held_out_figures_?",
    ),
    "AutoencoderSelector": Form(
        "selection.autoencoder.selector:AutoencoderSelector",
        f"{_RANKING} importance full_weight solver decoder init epochs batch_size learning_rate",
        "solver_ input_scale_ input_offset_ full_weight_ network_ loss_curve_",
    ),
    "CoreRows": Form(
        "selection.core_rows.estimator:CoreRows", _SELECTOR, "method offset_ scale_ components_"
    ),
    "SupervisedSelector": Form(
        "supervised.selector:SupervisedSelector",
        f"{_ESTIMATOR} k include exclude feature_groups costs max_cost task positive",
        "decision_threshold schema_ target_ task_ classes_? mixes_ columns_ order_ selected_",
        "features_ costs_ n_included_ predicts_ curve_ substitutes_ _sklearn_output_config?",
        "whole_values_? held_out_figures_? estimator scoring cv within horizon",
        "procedure_? ranking_? ranked_features_? ranked_costs_? errors_?",
    ),
    "RelevanceSelector": Form(
        "supervised.relevance:RelevanceSelector",
        f"{_ESTIMATOR} fdr feature_groups task positive schema_ target_ order_ selected_",
        "features_ p_values_ q_values_ associations_ n_samples_ _sklearn_output_config?",
    ),
    "SequentialExplainer": Form(
        "explanation.sequential.explainer:SequentialExplainer",
        f"{_EXPLAINER} max_features band max_features_ policy_ frontier_ full_score_ curve_",
        "max_cost prerequisites sensitivity sensitivity_threshold_? ceiling_=tree_blend_",
        "max_disagreement each_decision bound_by confidence tolerance stop_rule_ certified_",
        "plan_? fixed_order_",
    ),
    "Flowchart": Form(
        "explanation.flowchart.estimator:Flowchart",
        f"{_SETTINGS} {_CONSTRAINTS} max_cost prerequisites sensitivity sensitivity_threshold_?",
        "max_leaves grown_ caution_ tree_",
    ),
    "RealX": Form("explanation.one_pass.realx:RealX", _ONE_PASS, "training confirms_words_?"),
    "EvalX": Form("explanation.evalx:EvalX", _MASKED, "mask_rate ceiling_=tree_blend_"),
    "BaseX": Form("baselines.explainers:BaseX", _ONE_PASS),
    "INVASE": Form("baselines.explainers:INVASE", _ONE_PASS),
    "L2X": Form("baselines.explainers:L2X", _ONE_PASS),
    "AEFS": Form("baselines.autoencoders:AEFS", _TRAINED, "penalty penalty_"),
    "AgnoSS": Form("baselines.autoencoders:AgnoSS", _TRAINED, "penalty"),
    "CAE": Form("baselines.autoencoders:CAE", _TRAINED, "decoder"),
    "InfFS": Form("baselines.inf_fs:InfFS", _RANKING, "mixing mixing_"),
    "LaplacianScore": Form("baselines.spectral:LaplacianScore", _RANKING, "n_neighbors"),
    "MCFS": Form("baselines.spectral:MCFS", _GRAPH),
    "NDFS": Form("baselines.row_sparse:NDFS", _GRAPH, "regression_weight penalty rounds"),
    "PFA": Form("baselines.pfa:PFA", _RANKING, "explained"),
    "SPEC": Form("baselines.spectral:SPEC", _GRAPH, "criterion"),
    "UDFS": Form("baselines.row_sparse:UDFS", _GRAPH, "penalty rounds penalty_"),
    # Columns and targets
    "Column": Form(
        "data.column:Column",
        "name kind categories low high has_gaps gap_codes set_aside day_first decimal",
        "whole has_rare last_year unit finds_codes ordered",
        set_aside=SetAside,
    ),
    "Schema": Form("data.schema:Schema", "columns named gaps_are_answers genes"),
    "Features": Form("data.features:Features", "names column_names owner"),
    "Target": Form("labelled.target:Target", "column classes positive"),
    "FollowUp": Form("labelled.follow_up:FollowUp", "column classes positive event happened"),
    "EventBy": Form("labelled.follow_up:EventBy", "column classes positive follow_up horizon"),
    "SeveralTargets": Form(
        "labelled.several_targets:SeveralTargets", "column classes positive parts"
    ),
    # Parts of selectors
    "Layout": Form("selection.inputs.encoding:Encoding", "schema owner level gaps_count"),
    "SelectorNetwork": Form(
        "selection.autoencoder.network:Network", "weight encoder decoder curve=mlp owner k squared"
    ),
    "Kinds": Form("selection.chunked.accumulator:ChunkReader", "table outside detect verbatim"),
    "Moments": Form(
        "selection.covariance.moments:Moments", "count mean products pairs sums squares"
    ),
    "Parts": Form("selection.inputs.sample:Encodings", "table outside batch"),
    "Reason": Form("selection.reasons:Reason", "name columns gain cost forced substitutes"),
    "Tally": Form(
        "selection.chunked.accumulator:Accumulator", "kinds=reader parts=encodings moments detected"
    ),
    "Ridge": Form("selection.covariance.ridge:Ridge", "dims weights precision strength reach"),
    "Targets": Form(
        "selection.inputs.targets:Targets", "kind names owner dims slots key width scale"
    ),
    "Association": Form(
        "supervised.association:Association",
        "name columns p_value q_value shape correlation other outcome copy_of",
    ),
    # Parts of explainers
    "TableSpace": Form(
        "labelled.spaces.table:TableSpace", "schema features centre scale inputs whole_values?"
    ),
    "RawTableSpace": Form(
        "labelled.spaces.table:RawTableSpace",
        "schema features centre scale inputs whole_values?",
    ),
    "ImageSpace": Form(
        "labelled.spaces.image:ImageSpace", "shape patch_size features centre scale spread"
    ),
    "EncodedSpace": Form(
        "labelled.spaces.encoded:EncodedSpace",
        "shape patch_size features encoder centre projection",
    ),
    "Encoder": Form("labelled.spaces.encoded:Encoder", "name trial trial_vectors"),
    "TextSpace": Form("labelled.spaces.text:TextSpace", "column vocabulary features"),
    "Ceiling": Form("explanation.evaluator.tree_blend:TreeBlend", "forest features columns share"),
    "ClassQuantiles": Form("labelled.donors:ClassQuantiles", "values shares"),
    "CurvePoint": Form("explanation.sequential.frontier:CurvePoint", "budget mean_features score"),
    "FixedOrder": Form("explanation.sequential.fixed_order:FixedOrder", "space masks lines share"),
    "Frontier": Form(
        "explanation.sequential.frontier:Frontier",
        "penalties thresholds costs information must_reveal",
    ),
    "Guarantee": Form(
        "explanation.sequential.guarantee.statement:Guarantee",
        "max_disagreement confidence tolerance full_model decision_threshold calibration_rows",
        "by_subject mean_features mean_cost referred without_model with_model",
        "weighted? max_features? by_decision by_decision_without_model by_decision_with_model",
        "by_subgroup by_subgroup_without_model by_subgroup_with_model",
    ),
    "Head": Form("explanation.evaluator.networks:Head", "prior places"),
    "Openings": Form("explanation.sequential.policy:Openings", "penalties features"),
    "Outcome": Form("labelled.target:Outcome", "target knots"),
    "Policy": Form("explanation.sequential.policy:Policy", "network prices openings penalty_range"),
    "Predictor": Form("explanation.evaluator.predictor:Predictor", "network head"),
    "Prices": Form("explanation.sequential.policy:Prices", "costs information"),
    "Prototypes": Form(
        "explanation.sequential.prototypes:Prototypes",
        "source owner low span means log_counts sharpness",
    ),
    "StopRule": Form(
        "explanation.sequential.model:StopRule",
        "forecaster weights tolerance easing=depth_discount level refers",
    ),
    "TrainingPlan": Form(
        "explanation.sequential.plan:TrainingPlan",
        "screening shortlist short_training soft_labels high_fidelity forecaster look_ahead",
        "prototypes openings fine_tuning tree_blend fixed_order",
    ),
    "Terms": Form(
        "explanation.constraints:MaskConstraints", "costs included open max_cost prerequisites"
    ),
    # Boosted trees and lines
    "Mix": Form("supervised.predictor:Mix", "forests line line_share least"),
    "Line": Form("supervised.linear:Line", "terms weights intercept"),
    "LinearTerms": Form("supervised.linear:Terms", "source level centre scale"),
    "Forest": Form(
        "boosting.forest:Forest",
        "n_classes base roots column threshold gap_left children level_start level_left leaf_value",
    ),
    "Tree": Form(
        "explanation.flowchart.tree:Tree",
        "yes column threshold members gaps feature cost weight mean gain noise",
    ),
    # Networks
    "BagOfWords": Form("neural.words:BagOfWords", "embeddings linear mlp"),
    "ConvNet": Form("neural.images:ConvNet", "pixels stem convolutions head shape"),
    "Custom": Form("neural.images:Custom", "pixels module head shape"),
    "Dense": Form("neural.dense:Dense", "weight bias"),
    "Evidence": Form("neural.patches:Evidence", "network"),
    "MLP": Form("neural.dense:MLP", "layers"),
    "MaskedMLP": Form("neural.dense:MaskedMLP", "inputs mlp activation"),
    "PatchPool": Form("neural.patches:PatchPool", "embed places"),
    "PatchScorer": Form("neural.patches:PatchScorer", "pool mlp by_place"),
    "PixelInputs": Form("neural.dense:PixelInputs", "owner"),
    "TableInputs": Form("neural.dense:TableInputs", "source owner shape centre slope amplitude"),
    "WordScorer": Form("neural.words:WordScorer", "embeddings mlp"),
}
_NAMES = {form.place: name for name, form in FORMS.items()}


def name_of(cls: type) -> str | None:
    """Return the name under which ``cls`` is stored, or None if it cannot be."""
    return _NAMES.get(f"{cls.__module__}:{cls.__qualname__}")
