"""The methods that the two papers compare against."""

from typing import TYPE_CHECKING

from suffice.data.lazy import lazy_exports

if TYPE_CHECKING:
    from suffice.baselines.aefs import AEFS
    from suffice.baselines.agnos_s import AgnoSS
    from suffice.baselines.basex import BaseX
    from suffice.baselines.cae import CAE
    from suffice.baselines.inf_fs import InfFS
    from suffice.baselines.invase import INVASE
    from suffice.baselines.l2x import L2X
    from suffice.baselines.laplacian_score import LS, LaplacianScore
    from suffice.baselines.mcfs import MCFS
    from suffice.baselines.ndfs import NDFS
    from suffice.baselines.pfa import PFA
    from suffice.baselines.spec import SPEC
    from suffice.baselines.udfs import UDFS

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
        "AEFS": "suffice.baselines.aefs",
        "AgnoSS": "suffice.baselines.agnos_s",
        "BaseX": "suffice.baselines.basex",
        "CAE": "suffice.baselines.cae",
        "INVASE": "suffice.baselines.invase",
        "InfFS": "suffice.baselines.inf_fs",
        "L2X": "suffice.baselines.l2x",
        "LS": "suffice.baselines.laplacian_score",
        "LaplacianScore": "suffice.baselines.laplacian_score",
        "MCFS": "suffice.baselines.mcfs",
        "NDFS": "suffice.baselines.ndfs",
        "PFA": "suffice.baselines.pfa",
        "SPEC": "suffice.baselines.spec",
        "UDFS": "suffice.baselines.udfs",
    },
)
