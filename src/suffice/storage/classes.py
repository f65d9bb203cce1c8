"""The only classes that a model file can name.

The names are part of the format. When a class moves or is renamed, change its place here and
leave its name alone. A class is imported when a file names it, so a panel loads without JAX.
"""

import importlib

_PLACES = {
    # Estimators
    "ColumnSelector": "selection.column_selector:ColumnSelector",
    "AutoencoderSelector": "selection.autoencoder.selector:AutoencoderSelector",
    "CoreRows": "selection.core_rows.estimator:CoreRows",
    "SequentialExplainer": "explanation.sequential.explainer:SequentialExplainer",
    "RealX": "explanation.one_pass.realx:RealX",
    "EvalX": "explanation.evalx:EvalX",
    "BaseX": "baselines.explainers.basex:BaseX",
    "INVASE": "baselines.explainers.invase:INVASE",
    "L2X": "baselines.explainers.l2x:L2X",
    "AEFS": "baselines.selectors.aefs:AEFS",
    "AgnoSS": "baselines.selectors.agnos_s:AgnoSS",
    "CAE": "baselines.selectors.cae:CAE",
    "InfFS": "baselines.selectors.inf_fs:InfFS",
    "LaplacianScore": "baselines.selectors.laplacian_score:LaplacianScore",
    "MCFS": "baselines.selectors.mcfs:MCFS",
    "NDFS": "baselines.selectors.ndfs:NDFS",
    "PFA": "baselines.selectors.pfa:PFA",
    "SPEC": "baselines.selectors.spec:SPEC",
    "UDFS": "baselines.selectors.udfs:UDFS",
    # Columns and targets
    "Column": "data.column:Column",
    "Schema": "data.schema:Schema",
    "Features": "data.features:Features",
    "Target": "data.target:Target",
    # Parts of selectors
    "Layout": "selection.inputs.encoding:Encoding",
    "SelectorNetwork": "selection.autoencoder.network:Network",
    "Kinds": "selection.chunked.accumulator:Kinds",
    "Moments": "selection.covariance.moments:Moments",
    "Parts": "selection.inputs.sample:Parts",
    "Reason": "selection.reasons:Reason",
    "Tally": "selection.chunked.accumulator:Accumulator",
    "Ridge": "selection.covariance.ridge:Ridge",
    "Targets": "selection.inputs.targets:Targets",
    # Parts of explainers
    "TableSpace": "explanation.spaces.table:TableSpace",
    "ImageSpace": "explanation.spaces.image:ImageSpace",
    "TextSpace": "explanation.spaces.text:TextSpace",
    "CurvePoint": "explanation.sequential.frontier:CurvePoint",
    "Frontier": "explanation.sequential.frontier:Frontier",
    "Head": "explanation.outcome:Head",
    "Outcome": "explanation.outcome:Outcome",
    "Policy": "explanation.sequential.policy:Policy",
    "Predictor": "explanation.evaluator.predictor:Predictor",
    "Prices": "explanation.sequential.policy:Prices",
    "Terms": "explanation.constraints:MaskConstraints",
    # Networks
    "BagOfWords": "neural.words:BagOfWords",
    "ConvNet": "neural.convolution:ConvNet",
    "Custom": "neural.custom:Custom",
    "Dense": "neural.layers:Dense",
    "MLP": "neural.layers:MLP",
    "MaskedMLP": "neural.masked:MaskedMLP",
    "PixelInputs": "neural.masked:PixelInputs",
    "TableInputs": "neural.masked:TableInputs",
    "WordScorer": "neural.words:WordScorer",
}
_NAMES = {f"suffice.{place}": name for name, place in _PLACES.items()}

NAMES = frozenset(_PLACES)


def name_of(cls: type) -> str | None:
    """Return the name under which ``cls`` is stored, or None if it cannot be."""
    return _NAMES.get(f"{cls.__module__}:{cls.__qualname__}")


def class_named(name: str) -> type:
    """Import the class that is stored under ``name``."""
    module, attribute = _PLACES[name].split(":")
    return getattr(importlib.import_module(f"suffice.{module}"), attribute)
