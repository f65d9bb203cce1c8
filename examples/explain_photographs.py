"""Explain an image classifier by the few patches of each photograph that suffice for its decision.

Usage: python examples/explain_photographs.py FOLDER [REPORT.html]  (needs the pretrained extra)

The classifier here tells cats from dogs. Put your own in its place, or pass labels to ``fit``.
"""

import sys

import numpy as np
import torch
from sklearn.model_selection import train_test_split
from transformers import AutoModelForImageClassification

import suffice

network = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50").eval()
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
CATS, DOGS = slice(281, 286), slice(151, 269)  # Among the classes of ImageNet.


@torch.no_grad()
def cat_or_dog(images: np.ndarray) -> np.ndarray:
    """suffice calls this on batches of whole images: rows x height x width x 3, from 0 to 255."""
    pixels = ((images / np.float32(255) - MEAN) / DEVIATION).transpose(0, 3, 1, 2)
    chances = network(torch.tensor(pixels)).logits.softmax(dim=1).numpy()
    return np.where(chances[:, DOGS].sum(axis=1) > chances[:, CATS].sum(axis=1), "dog", "cat")


images = suffice.read_images(sys.argv[1], size=(224, 224), colour=True, lazy=True).images
to_fit, new = train_test_split(images, random_state=0)

explainer = suffice.SequentialExplainer(3, model=cat_or_dog, encoder="facebook/dinov2-small")
explainer.fit(to_fit)
print("Agreement with the model:", explainer.explain(new).agreement())
suffice.report(explainer, new).save(sys.argv[2] if len(sys.argv) > 2 else "report.html")
