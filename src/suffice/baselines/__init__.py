"""The methods that the two papers compare against."""

from typing import TYPE_CHECKING

from suffice.support.lazy import lazy_exports

if TYPE_CHECKING:
    from suffice.baselines.explainers.basex import BaseX
    from suffice.baselines.explainers.invase import INVASE
    from suffice.baselines.explainers.l2x import L2X
    from suffice.baselines.selectors.aefs import AEFS
    from suffice.baselines.selectors.agnos_s import AgnoSS
    from suffice.baselines.selectors.cae import CAE
    from suffice.baselines.selectors.inf_fs import InfFS
    from suffice.baselines.selectors.laplacian_score import LS, LaplacianScore
    from suffice.baselines.selectors.mcfs import MCFS
    from suffice.baselines.selectors.ndfs import NDFS
    from suffice.baselines.selectors.pfa import PFA
    from suffice.baselines.selectors.spec import SPEC
    from suffice.baselines.selectors.udfs import UDFS

__all__ = [
    "AEFS",
    "CAE",
    "INVASE",
    "L2X",
    "LS",
    "MCFS",
    "NDFS",
    "PFA",
    "SPEC",
    "UDFS",
    "AgnoSS",
    "BaseX",
    "InfFS",
    "LaplacianScore",
]

# The graph methods need no JAX, so each name loads when it is first used.
__getattr__ = lazy_exports(
    __name__,
    {
        "AEFS": "suffice.baselines.selectors.aefs",
        "AgnoSS": "suffice.baselines.selectors.agnos_s",
        "BaseX": "suffice.baselines.explainers.basex",
        "CAE": "suffice.baselines.selectors.cae",
        "INVASE": "suffice.baselines.explainers.invase",
        "InfFS": "suffice.baselines.selectors.inf_fs",
        "L2X": "suffice.baselines.explainers.l2x",
        "LS": "suffice.baselines.selectors.laplacian_score",
        "LaplacianScore": "suffice.baselines.selectors.laplacian_score",
        "MCFS": "suffice.baselines.selectors.mcfs",
        "NDFS": "suffice.baselines.selectors.ndfs",
        "PFA": "suffice.baselines.selectors.pfa",
        "SPEC": "suffice.baselines.selectors.spec",
        "UDFS": "suffice.baselines.selectors.udfs",
    },
)
