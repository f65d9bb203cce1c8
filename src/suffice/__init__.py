"""Which features are enough? Select columns, explain rows and audit explanations."""

from typing import TYPE_CHECKING

from suffice.support import forks as _forks  # noqa: F401  It must watch for forks from now on.
from suffice.support.errors import InputError, Notice, TrainingError, collect_notices
from suffice.support.lazy import lazy_exports
from suffice.support.version import __version__ as __version__

if TYPE_CHECKING:
    from suffice.auditing.audit import audit
    from suffice.auditing.result import AuditResult
    from suffice.explanation.evalx import EvalX
    from suffice.explanation.explanation import Explanation
    from suffice.explanation.flowchart.estimator import Flowchart
    from suffice.explanation.one_pass.realx import RealX
    from suffice.explanation.sequential.explainer import SequentialExplainer
    from suffice.explanation.sequential.guarantee.statement import Guarantee
    from suffice.io.images import read_images
    from suffice.io.read import read_table
    from suffice.selection.autoencoder.selector import AutoencoderSelector
    from suffice.selection.column_selector import ColumnSelector
    from suffice.selection.core_rows.estimator import CoreRows
    from suffice.selection.genes import select_genes
    from suffice.selection.stability.measure import stability
    from suffice.selection.stability.result import StabilityResult
    from suffice.storage.model_file import load, save
    from suffice.supervised.selector import SupervisedSelector
    from suffice.workflows.apply.function import apply
    from suffice.workflows.evaluate import evaluate
    from suffice.workflows.export import export
    from suffice.workflows.report import report
    from suffice.workflows.result import Evaluation
    from suffice.workflows.score import score_panel


__all__ = [
    "AuditResult",
    "AutoencoderSelector",
    "ColumnSelector",
    "CoreRows",
    "EvalX",
    "Evaluation",
    "Explanation",
    "Flowchart",
    "Guarantee",
    "InputError",
    "Notice",
    "RealX",
    "SequentialExplainer",
    "StabilityResult",
    "SupervisedSelector",
    "TrainingError",
    "apply",
    "audit",
    "collect_notices",
    "evaluate",
    "export",
    "load",
    "read_images",
    "read_table",
    "report",
    "save",
    "score_panel",
    "select_genes",
    "stability",
]

# Importing scikit-learn and JAX takes seconds, so each name loads when it is first used.
__getattr__ = lazy_exports(
    __name__,
    {
        "AuditResult": "suffice.auditing.result",
        "AutoencoderSelector": "suffice.selection.autoencoder.selector",
        "ColumnSelector": "suffice.selection.column_selector",
        "CoreRows": "suffice.selection.core_rows.estimator",
        "EvalX": "suffice.explanation.evalx",
        "Evaluation": "suffice.workflows.result",
        "Explanation": "suffice.explanation.explanation",
        "Flowchart": "suffice.explanation.flowchart.estimator",
        "Guarantee": "suffice.explanation.sequential.guarantee.statement",
        "RealX": "suffice.explanation.one_pass.realx",
        "SequentialExplainer": "suffice.explanation.sequential.explainer",
        "StabilityResult": "suffice.selection.stability.result",
        "SupervisedSelector": "suffice.supervised.selector",
        "apply": "suffice.workflows.apply.function",
        "audit": "suffice.auditing.audit",
        "evaluate": "suffice.workflows.evaluate",
        "export": "suffice.workflows.export",
        "load": "suffice.storage.model_file",
        "read_images": "suffice.io.images",
        "read_table": "suffice.io.read",
        "select_genes": "suffice.selection.genes",
        "report": "suffice.workflows.report",
        "save": "suffice.storage.model_file",
        "score_panel": "suffice.workflows.score",
        "stability": "suffice.selection.stability.measure",
    },
)


def __dir__() -> list[str]:
    return __all__
