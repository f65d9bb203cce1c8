"""Explain a PyTorch image model by the few patches that suffice to predict its output.

Usage: python examples/explain_torch_model.py [OUT.html]    (needs torch)
"""

import sys

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import suffice

digits = load_digits()
X_fit, X_new, y_fit, _ = train_test_split(digits.images, digits.target, random_state=0)


def as_tensor(images: np.ndarray) -> torch.Tensor:
    return torch.tensor(images / 16, dtype=torch.float32)[:, None]


torch.manual_seed(0)
network = torch.nn.Sequential(
    torch.nn.Conv2d(1, 16, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(16 * 36, 10)
)
optimiser = torch.optim.Adam(network.parameters(), 1e-2)
for _ in range(100):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(as_tensor(X_fit)), torch.tensor(y_fit)).backward()
    optimiser.step()


@torch.no_grad()
def probabilities(images: np.ndarray) -> np.ndarray:
    """suffice calls this on batches of 64 whole images, and never on masked ones."""
    return network(as_tensor(images)).softmax(dim=1).numpy()


explainer = suffice.SequentialExplainer(budget=4, patch_size=2, model=probabilities).fit(X_fit)
explanation = explainer.explain(X_new)
print(explanation[0])
print("Agreement for each digit:", {k: round(v, 2) for k, v in explanation.agreement().items()})
print(suffice.audit(X_new, None, explainer))
if len(sys.argv) > 1:
    suffice.report(explainer, X_new).save(sys.argv[1])
