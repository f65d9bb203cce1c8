"""Which features are enough? Select columns, explain rows and audit explanations."""

from typing import TYPE_CHECKING

from suffice.data.errors import InputError, Notice, TrainingError
from suffice.data.lazy import lazy_exports

if TYPE_CHECKING:
    from suffice.auditing.audit import audit
    from suffice.auditing.result import AuditResult
    from suffice.data.files.read import read_table
    from suffice.data.images import read_images
    from suffice.explanation.evalx import EvalX
    from suffice.explanation.explanation import Explanation
    from suffice.explanation.realx import RealX
    from suffice.explanation.sequential import SequentialExplainer
    from suffice.reporting.report import report
    from suffice.selection.autoencoder import AutoencoderSelector
    from suffice.selection.column_selector import ColumnSelector
    from suffice.selection.core_rows import CoreRows
    from suffice.selection.genes import select_genes
    from suffice.selection.stability import stability
    from suffice.selection.stability_result import StabilityResult
    from suffice.storage.model_file import load, save

__version__ = "0.1.0"

__all__ = [
    "AuditResult",
    "AutoencoderSelector",
    "ColumnSelector",
    "CoreRows",
    "EvalX",
    "Explanation",
    "InputError",
    "Notice",
    "RealX",
    "SequentialExplainer",
    "StabilityResult",
    "TrainingError",
    "audit",
    "load",
    "read_images",
    "read_table",
    "report",
    "save",
    "select_genes",
    "stability",
]

# Importing scikit-learn and JAX takes seconds, so each name loads when it is first used.
__getattr__ = lazy_exports(
    __name__,
    {
        "AuditResult": "suffice.auditing.result",
        "AutoencoderSelector": "suffice.selection.autoencoder",
        "ColumnSelector": "suffice.selection.column_selector",
        "CoreRows": "suffice.selection.core_rows",
        "EvalX": "suffice.explanation.evalx",
        "Explanation": "suffice.explanation.explanation",
        "RealX": "suffice.explanation.realx",
        "SequentialExplainer": "suffice.explanation.sequential",
        "StabilityResult": "suffice.selection.stability_result",
        "audit": "suffice.auditing.audit",
        "load": "suffice.storage.model_file",
        "read_images": "suffice.data.images",
        "read_table": "suffice.data.files.read",
        "select_genes": "suffice.selection.genes",
        "report": "suffice.reporting.report",
        "save": "suffice.storage.model_file",
        "stability": "suffice.selection.stability",
    },
)


def __dir__() -> list[str]:
    return __all__
