"""Explain a Hugging Face sentiment model by the few words that suffice to predict its output.

Usage: python examples/explain_sentiment_model.py DATA_FOLDER [ROWS]  (needs torch, transformers)
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import suffice

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


class Sentiment:
    """Anything with ``predict_proba`` will do, and ``classes_`` names its columns."""

    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(NAME)
        self.network = AutoModelForSequenceClassification.from_pretrained(NAME).eval()
        self.classes_ = ["negative", "positive"]

    @torch.no_grad()
    def predict_proba(self, sentences: list[str]) -> np.ndarray:
        """suffice calls this on batches of 64 whole sentences."""
        tokens = self.tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
        return self.network(**tokens).logits.softmax(dim=1).numpy()


tables = Path(sys.argv[1]) / "tables"
rows = int(sys.argv[2]) if len(sys.argv) > 2 else None
fit, new = (
    suffice.read_table(tables / f"sst2_{part}.tsv")[:rows, 0].to_list() for part in ("train", "dev")
)

explanation = suffice.RealX(budget=4, model=Sentiment()).fit(fit).explain(new)
for sentence, words, decision in zip(
    new[:5], explanation.values, explanation.decisions, strict=False
):
    print(f"{sentence}\n  {decision}, from: {', '.join(words)}")
print("Agreement with the model:", {k: round(v, 2) for k, v in explanation.agreement().items()})
