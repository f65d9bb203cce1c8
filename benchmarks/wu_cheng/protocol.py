"""The paper's data sets, splits and two measures."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

from suffice import ColumnSelector


@dataclass(frozen=True)
class Setting:
    """A data set's title, the paper's k and batch size, and the authors' error if comparable."""

    title: str
    k: int
    batch_size: int
    authors_error: float | None = None


SETTINGS = {
    "mice_protein": Setting("Mice Protein", 10, 128, 0.00812),
    "isolet": Setting("ISOLET", 50, 64, 0.0165),
    "fashion_mnist": Setting("Fashion-MNIST", 50, 256, 0.0219),
    "coil20": Setting("COIL-20", 50, 128),
    "activity": Setting("Activity", 50, 64),
    "usps": Setting("USPS", 50, 16),
    "glioma": Setting("GLIOMA", 64, 16, 0.0669),
    "prostate_ge": Setting("Prostate_GE", 64, 16, 0.144),
    "arcene": Setting("arcene", 64, 16, 0.0243),
}
WIDE = ("glioma", "prostate_ge", "arcene")


@dataclass(frozen=True)
class Split:
    """Training and test rows, with their labels."""

    train: np.ndarray
    test: np.ndarray
    train_labels: np.ndarray
    test_labels: np.ndarray

    def error(self, columns: np.ndarray) -> float:
        """The test MSE of least squares from these columns to all columns."""
        model = LinearRegression().fit(self.train[:, columns], self.train)
        return float(np.mean((model.predict(self.test[:, columns]) - self.test) ** 2))

    def ridge_error(self, columns: np.ndarray) -> float:
        """The test MSE of ``reconstruct``, which uses ridge regression, from these columns."""
        panel = ColumnSelector(len(columns), scale=False, include=columns).fit(self.train)
        return self.panel_error(panel)

    def panel_error(self, panel: ColumnSelector) -> float:
        """The test MSE of a fitted selector's ``reconstruct``."""
        return float(np.mean((panel.reconstruct(self.test) - self.test) ** 2))

    def accuracy(self, columns: np.ndarray | slice) -> float:
        """The test accuracy, in percent, of 50 extremely randomised trees on these columns."""
        trees = ExtraTreesClassifier(50, random_state=0)
        trees.fit(self.train[:, columns], self.train_labels)
        return 100 * trees.score(self.test[:, columns], self.test_labels)


@cache
def load(folder: Path, name: str, seed: int = 0) -> Split:
    """Scale and split a data set as the paper does. ``seed`` varies a random split."""
    with np.load(folder / f"{name}.npz") as file:
        X, y = file["X"].astype(np.float64), file["y"]
    if name == "fashion_mnist":
        return Split(X[:6000] / 255, X[20000:24000] / 255, y[:6000], y[20000:24000])
    if name == "coil20":
        X = np.array([_shrink(image.reshape(32, 32).T).ravel() for image in X])
    if name != "usps":
        X = minmax_scale(np.where(np.isnan(X), np.nanmean(X, axis=0), X))
    if name == "isolet":
        return Split(X[:-1559], X[-1559:], y[:-1559], y[-1559:])
    return Split(*train_test_split(X, y, test_size=0.2, random_state=seed))


def _shrink(image: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize((20, 20)), dtype=float)
