"""Find the few words of each sentence on which a Hugging Face classifier gives the same answer.

Usage: python examples/explain_sentiment_model.py FILE  (needs the pretrained extra)

FILE is a table with a few hundred sentences or more in its first column. It needs no labels.
"""

import sys

import numpy as np
from sklearn.model_selection import train_test_split
from transformers import pipeline

import suffice


class Classifier:
    """Anything with ``predict_proba`` will do, and ``classes_`` names its columns."""

    def __init__(self, name: str) -> None:
        self.pipeline = pipeline("text-classification", name, top_k=None)
        self.classes_ = list(self.pipeline.model.config.label2id)

    def predict_proba(self, sentences: list[str]) -> np.ndarray:
        results = self.pipeline(sentences, batch_size=32, truncation=True)
        chances = [{each["label"]: each["score"] for each in result} for result in results]
        return np.array([[row[name] for name in self.classes_] for row in chances])


model = Classifier("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
to_fit, new = train_test_split(suffice.read_table(sys.argv[1])[:, 0].to_list(), random_state=0)

explainer = suffice.RealX(budget=4, model=model).fit(to_fit)
shown = ["The service was dreadful and the food inedible", "It is not good", *new[:3]]
explanation = explainer.explain(shown)
for sentence, words, decision in zip(shown, explanation.values, explanation.decisions, strict=True):
    print(f"{sentence}\n  {decision}, from: {' '.join(words)}")
print(suffice.audit(new, None, explainer))
