"""The only classes that a model file can name.

The names are part of the format. When a class moves or is renamed, change its place here and
leave its name alone. A class is imported when a file names it, so a panel loads without JAX.
"""

import importlib

_PLACES = {
    # Estimators
    "ColumnSelector": "selection.column_selector:ColumnSelector",
    "AutoencoderSelector": "selection.autoencoder:AutoencoderSelector",
    "CoreRows": "selection.core_rows:CoreRows",
    "SequentialExplainer": "explanation.sequential:SequentialExplainer",
    "RealX": "explanation.realx:RealX",
    "EvalX": "explanation.evalx:EvalX",
    "BaseX": "baselines.basex:BaseX",
    "INVASE": "baselines.invase:INVASE",
    "L2X": "baselines.l2x:L2X",
    "AEFS": "baselines.aefs:AEFS",
    "AgnoSS": "baselines.agnos_s:AgnoSS",
    "CAE": "baselines.cae:CAE",
    "InfFS": "baselines.inf_fs:InfFS",
    "LaplacianScore": "baselines.laplacian_score:LaplacianScore",
    "MCFS": "baselines.mcfs:MCFS",
    "NDFS": "baselines.ndfs:NDFS",
    "PFA": "baselines.pfa:PFA",
    "SPEC": "baselines.spec:SPEC",
    "UDFS": "baselines.udfs:UDFS",
    # Columns and targets
    "Column": "data.column:Column",
    "Schema": "data.schema:Schema",
    "Features": "data.features:Features",
    "Target": "data.target:Target",
    # Parts of selectors
    "Layout": "selection.layout:Layout",
    "SelectorNetwork": "selection.network:Network",
    "Kinds": "selection.tally:Kinds",
    "Moments": "selection.moments:Moments",
    "Parts": "selection.sample:Parts",
    "Reason": "selection.reasons:Reason",
    "Tally": "selection.tally:Tally",
    "Ridge": "selection.ridge:Ridge",
    "Targets": "selection.targets:Targets",
    # Parts of explainers
    "TableSpace": "explanation.spaces.table:TableSpace",
    "ImageSpace": "explanation.spaces.image:ImageSpace",
    "TextSpace": "explanation.spaces.text:TextSpace",
    "CurvePoint": "explanation.frontier:CurvePoint",
    "Frontier": "explanation.frontier:Frontier",
    "Head": "explanation.outcome:Head",
    "Outcome": "explanation.outcome:Outcome",
    "Policy": "explanation.policy:Policy",
    "Predictor": "explanation.predictor:Predictor",
    "Prices": "explanation.policy:Prices",
    "Terms": "explanation.terms:Terms",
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
