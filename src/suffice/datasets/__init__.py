"""Generated data whose right answers are known."""

from suffice.datasets.switches import Synthetic, make_synthetic, selection_rates

__all__ = ["Synthetic", "make_synthetic", "selection_rates"]
